/* Leaks a buffer through what passes for a Rust crate, several calls deep. RUST marks the program as rustc does. */
#include <cuda_runtime.h>

#ifdef RUST
__asm__(".ident \"rustc version 1.95.0\"");
#endif

static void safe_alloc(void);

int main(void) {
    safe_alloc();
    return 0;
}

#line 10 "/home/user/.cargo/registry/src/index/binding-1.0.0/src/sys.rs"
static void sys_alloc(void) {
    void *buffer;
    cudaMalloc(&buffer, 16);
}

#line 20 "/rustc/0123/library/core/src/ops/function.rs"
static void call_once(void (*function)(void)) { function(); }

#line 30 "/home/user/.cargo/git/checkouts/binding/src/safe.rs"
static void safe_alloc(void) { call_once(sys_alloc); }
