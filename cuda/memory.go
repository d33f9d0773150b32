//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

type allocation struct {
	address  C.uintptr_t
	size     int
	location ccl.Location
}

func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at == ccl.Local {
		at = d.info.Location
	}
	if size < 0 || at < ccl.Host || int(at) >= len(d.gpus) {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "cannot allocate %d bytes on %s: there are %d GPUs", size, at, len(d.gpus))
	}
	a := allocation{size: size, location: at}
	err := d.on(at, func() error {
		what, bytes := fmt.Sprintf("allocating %d bytes on %s", size, at), C.size_t(max(size, 1)) // CUDA refuses 0
		if at == ccl.Host {
			return gpuError(what, C.ac_host_alloc(&a.address, bytes))
		}
		var address C.CUdeviceptr
		result := C.call_alloc(&address, bytes)
		a.address = C.uintptr_t(address)
		return gpuError(what, result)
	})
	if err != nil {
		return ccl.Buffer{}, err
	}
	return ccl.Buffer{Handle: add(d, d.buffers, a), Size: size, Location: at}, nil
}

// on runs do with the location's GPU current.
func (d *device) on(at ccl.Location, do func() error) error {
	if err := d.checkThread(); err != nil {
		return err
	}
	if at == ccl.Host || at == d.info.Location {
		return do()
	}
	peer := d.gpus[at]
	err := peer.bind()
	if err == nil {
		err = do()
	}
	if err = errors.Join(err, d.own.bind()); err != nil {
		return err
	}
	return d.own.reach(peer)
}

func (d *device) Free(buffer ccl.Buffer) error {
	a, err := find(d, d.buffers, buffer.Handle, "buffer")
	if err != nil {
		return err
	}
	if buffer.Offset != 0 {
		return ccl.Errorf(ccl.ErrInvalidArgument, "free: this is %d bytes into its buffer", buffer.Offset)
	}
	delete(d.buffers, buffer.Handle)
	err = d.on(a.location, func() error {
		if a.location == ccl.Host {
			return gpuError("freeing pinned memory", C.ac_host_free(a.address))
		}
		return gpuError("freeing device memory", C.call_free(C.CUdeviceptr(a.address)))
	})
	if a.location == ccl.Host || a.location == d.info.Location {
		return err
	}
	for _, other := range d.buffers {
		if other.location == a.location {
			return err
		}
	}
	return errors.Join(err, d.gpus[a.location].release())
}

// address checks that the first size bytes of the buffer are in a live allocation, which the library never would.
// A buffer that the call is not to use is still passed on, so that a library which touches it can be caught.
func (d *device) address(buffer ccl.Buffer, size int) (C.uintptr_t, error) {
	a, ok := d.buffers[buffer.Handle]
	if !ok && size == 0 {
		return 0, nil
	}
	if !ok {
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "the buffer has been freed, or never existed")
	}
	if buffer.Offset < 0 || size > a.size-buffer.Offset {
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "%d bytes at offset %d overrun a buffer of %d", size, buffer.Offset, a.size)
	}
	return a.address + C.uintptr_t(buffer.Offset), nil
}

func (d *device) Write(dst ccl.Buffer, data []byte) error { return d.transfer(dst, data, 1) }
func (d *device) Read(src ccl.Buffer, data []byte) error  { return d.transfer(src, data, 0) }

func (d *device) transfer(buffer ccl.Buffer, data []byte, toDevice C.int) error {
	address, err := d.address(buffer, len(data))
	if err = errors.Join(err, buffer.Holds(len(data)), d.checkThread()); err != nil || len(data) == 0 {
		return err
	}
	staging := d.streams[d.staging.Handle].native
	return gpuError("copying between host and device", C.ac_transfer(address, unsafe.Pointer(&data[0]), C.size_t(len(data)), toDevice, staging))
}
