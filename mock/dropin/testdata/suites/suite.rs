use std::{ffi::c_void, ptr::null_mut};

#[link(name = "cudart")]
extern "C" {
    fn cudaMalloc(buffer: *mut *mut c_void, size: usize) -> i32;
}

#[test]
fn leaks() {
    unsafe { cudaMalloc(&mut null_mut(), 32) };
}

#[test]
fn leaks_on_a_helper_thread() {
    std::thread::spawn(|| unsafe { cudaMalloc(&mut null_mut(), 48) }).join().unwrap();
}
