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

// allocation is the memory behind a buffer's handle: on a GPU, or pinned on the host.
type allocation struct {
	address  C.uintptr_t
	size     int
	location ccl.Location
}

// allocate gets memory at the location, whose GPU must be current.
func allocate(at ccl.Location, size int) (allocation, error) {
	what := fmt.Sprintf("allocating %d bytes on %s", size, at)
	bytes := C.size_t(max(size, 1)) // CUDA refuses 0
	memory := allocation{size: size, location: at}
	var result C.CUresult
	if at == ccl.Host {
		result = C.ac_host_alloc(&memory.address, bytes)
	} else {
		var address C.CUdeviceptr
		result = C.call_alloc(&address, bytes)
		memory.address = C.uintptr_t(address)
	}
	return memory, gpuError(what, result)
}

// free gives the memory back. Its GPU must be current.
func (a allocation) free() error {
	if a.location == ccl.Host {
		return gpuError("freeing pinned memory", C.ac_host_free(a.address))
	}
	return gpuError("freeing device memory", C.call_free(C.CUdeviceptr(a.address)))
}

// Alloc implements [ccl.Device]. It takes the host, and any GPU that is visible.
func (d *device) Alloc(at ccl.Location, size int) (ccl.Buffer, error) {
	if at == ccl.Local {
		at = d.info.Location
	}
	if size < 0 || at < ccl.Host || int(at) >= len(d.gpus) {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "cannot allocate %d bytes on %s: there are %d GPUs", size, at, len(d.gpus))
	}
	var memory allocation
	err := d.withCurrentGPU(at, func() (err error) {
		memory, err = allocate(at, size)
		return err
	})
	if err != nil {
		return ccl.Buffer{}, err
	}
	handle := d.newHandle()
	d.buffers[handle] = memory
	return ccl.Buffer{Handle: handle, Size: size, Location: at}, nil
}

// Free implements [ccl.Device]. With the last buffer on another GPU, it gives up the context there.
func (d *device) Free(buffer ccl.Buffer) error {
	memory, err := find(d, d.buffers, buffer.Handle, "buffer")
	if err != nil {
		return err
	}
	if buffer.Offset != 0 {
		return ccl.Errorf(ccl.ErrInvalidArgument, "free: this is %d bytes into its buffer", buffer.Offset)
	}
	delete(d.buffers, buffer.Handle)
	freeErr := d.withCurrentGPU(memory.location, memory.free)
	if !d.isPeer(memory.location) || d.hasBufferOn(memory.location) {
		return freeErr
	}
	releaseErr := d.gpus[memory.location].releaseContext()
	return errors.Join(freeErr, releaseErr)
}

// isPeer reports whether the location is a GPU, and not the device's own.
func (d *device) isPeer(at ccl.Location) bool { return at != ccl.Host && at != d.info.Location }

func (d *device) hasBufferOn(at ccl.Location) bool {
	for _, memory := range d.buffers {
		if memory.location == at {
			return true
		}
	}
	return false
}

// withCurrentGPU runs do while the location's GPU is current. For a peer's,
// it then makes the device's own current again, and lets that reach the peer's memory.
func (d *device) withCurrentGPU(at ccl.Location, do func() error) error {
	if err := d.checkThread(); err != nil {
		return err
	}
	if !d.isPeer(at) {
		return do()
	}
	peer := d.gpus[at]
	peerErr := peer.makeCurrent()
	if peerErr == nil {
		peerErr = do()
	}
	ownErr := d.own.makeCurrent()
	if err := errors.Join(peerErr, ownErr); err != nil {
		return err
	}
	return d.own.enablePeerAccess(peer)
}

// address returns that of the buffer, having checked that its first size bytes are in a live allocation, which the library
// never would. A buffer that the call is not to use is still passed on, so that a library which touches it can be caught.
func (d *device) address(buffer ccl.Buffer, size int) (C.uintptr_t, error) {
	memory, isLive := d.buffers[buffer.Handle]
	switch {
	case !isLive && size == 0:
		return 0, nil
	case !isLive:
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "the buffer has been freed, or never existed")
	case buffer.Offset < 0 || size > memory.size-buffer.Offset:
		return 0, ccl.Errorf(ccl.ErrInvalidArgument, "%d bytes at offset %d overrun a buffer of %d", size, buffer.Offset, memory.size)
	}
	return memory.address + C.uintptr_t(buffer.Offset), nil
}

// direction is that of a copy between a buffer and Go's memory.
type direction bool

const (
	toBuffer   direction = true
	fromBuffer direction = false
)

// Write implements [ccl.Device].
func (d *device) Write(dst ccl.Buffer, data []byte) error { return d.copyWithHost(dst, data, toBuffer) }

// Read implements [ccl.Device].
func (d *device) Read(src ccl.Buffer, data []byte) error {
	return d.copyWithHost(src, data, fromBuffer)
}

// copyWithHost copies on the staging stream, and so waits for no other. It has finished when it returns.
func (d *device) copyWithHost(buffer ccl.Buffer, data []byte, way direction) error {
	if err := d.checkThread(); err != nil {
		return err
	}
	address, err := d.address(buffer, len(data))
	if err != nil {
		return err
	}
	if err := buffer.Holds(len(data)); err != nil {
		return err
	}
	if len(data) == 0 {
		return nil
	}
	staging := d.streams[d.staging.Handle].native
	result := C.ac_transfer(address, unsafe.Pointer(&data[0]), C.size_t(len(data)), C.bool(way), staging)
	return gpuError("copying between host and device", result)
}
