package server

import (
	"errors"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// The drop-in runs only on Linux, and only its programs have virtual or registered memory.
var (
	_ model.Reserver      = allocator{}
	_ model.ProcessMemory = allocator{}
)

// addressRange is addresses of the hub's own. Where nothing is mapped they hold zeroes, which cost nothing until they are touched.
type addressRange []byte

func mapZeroes(at unsafe.Pointer, size, flags int) (unsafe.Pointer, error) {
	return unix.MmapPtr(-1, 0, at, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE|flags)
}

func (allocator) Reserve(size int) (model.AddressRange, error) {
	start, err := mapZeroes(nil, size, 0)
	if err != nil {
		return nil, ccl.Errorf(ccl.ErrOutOfMemory, "the host has no range of %d addresses for the mock GPUs: %v", size, err)
	}
	return addressRange(unsafe.Slice((*byte)(start), size)), nil
}

func (r addressRange) Bytes() []byte { return r }

func (r addressRange) Release() {
	_ = unix.MunmapPtr(unsafe.Pointer(&r[0]), uintptr(len(r))) // it fails only for what is not a mapping
}

// Map needs no descriptor: mremap(2) with an old size of 0 maps the pages of a shared mapping a second time.
func (r addressRange) Map(offset, size int, physical model.Memory) error {
	shared, ok := physical.(*sharedMemory)
	if !ok {
		return ccl.Errorf(ccl.ErrOutOfMemory, "the host had no shared memory for the mock GPUs' physical memory")
	}
	from, to := unsafe.Pointer(&shared.Bytes()[0]), unsafe.Pointer(&r[offset])
	if _, err := unix.MremapPtr(from, 0, to, uintptr(size), unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED); err != nil {
		r.Unmap(offset, size) // a failure may have left a gap
		return ccl.Errorf(ccl.ErrOutOfMemory, "the host cannot map %d bytes for the mock GPUs: %v", size, err)
	}
	return nil
}

func (r addressRange) Unmap(offset, size int) {
	_, _ = mapZeroes(unsafe.Pointer(&r[offset]), size, unix.MAP_FIXED) // at worst the pages stay until the next Map
}

func (allocator) ReadProcess(pid int, address uint64, data []byte) error {
	return moveAll(unix.ProcessVMReadv, pid, address, data)
}

func (allocator) WriteProcess(pid int, address uint64, data []byte) error {
	return moveAll(unix.ProcessVMWritev, pid, address, data)
}

// moveAll calls move until all the data has moved, since one call stops at 2 GiB.
func moveAll(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), pid int, address uint64, data []byte) error {
	for len(data) > 0 {
		local := unix.Iovec{Base: &data[0]}
		local.SetLen(len(data))
		moved, err := move(pid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
		switch {
		case errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOSYS):
			return ccl.Errorf(ccl.ErrUnsupported, "%v", err)
		case err != nil:
			return err
		case moved == 0:
			return io.ErrNoProgress
		}
		data, address = data[moved:], address+uint64(moved)
	}
	return nil
}
