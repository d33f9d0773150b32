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
	// isFromLibrary marks memory from ncclMemAlloc.
	isFromLibrary bool
}

// allocate gets memory of the kind that [device.Alloc] was asked for, at the location, whose GPU must be current.
func (d *device) allocate(kind, at ccl.Location, size int) (allocation, error) {
	what := fmt.Sprintf("allocating %d bytes on %s", size, at)
	bytes := C.size_t(max(size, 1)) // CUDA refuses 0
	var address C.uintptr_t
	var onGPU C.CUdeviceptr
	var err error
	switch kind {
	case ccl.InLibrary:
		d.beginCall()
		err = d.ncclError(what+" with ncclMemAlloc", C.ac_library_alloc(&address, bytes))
	case ccl.Host:
		err = gpuError(what, C.ac_host_alloc(&address, bytes))
	case ccl.Managed:
		err = managedError(what, C.call_managed_alloc(&onGPU, bytes, C.AC_ATTACH_GLOBAL))
		address = C.uintptr_t(onGPU)
	default:
		err = gpuError(what, C.call_alloc(&onGPU, bytes))
		address = C.uintptr_t(onGPU)
	}
	return allocation{address: address, size: size, location: at, isFromLibrary: kind == ccl.InLibrary}, err
}

func managedError(what string, result C.CUresult) error {
	if result == C.AC_NOT_SUPPORTED {
		return ccl.Errorf(ccl.ErrUnsupported, "%s: it has no managed memory", what)
	}
	return gpuError(what, result)
}

// free gives the memory back. Its GPU must be current.
func (d *device) free(memory allocation) error {
	switch {
	case memory.isFromLibrary:
		d.beginCall()
		return d.ncclError("ncclMemFree", C.ac_library_free(memory.address))
	case memory.location == ccl.Host:
		return gpuError("freeing pinned memory", C.ac_host_free(memory.address))
	default:
		return gpuError("freeing device memory", C.call_free(C.CUdeviceptr(memory.address)))
	}
}

// featureOfMemory has the kinds of memory that a library may lack.
var featureOfMemory = map[ccl.Location]ccl.Feature{ccl.InLibrary: ccl.LibraryMemory, ccl.Managed: ccl.ManagedMemory}

// Alloc implements [ccl.Device]. It takes the host, and any GPU that is visible.
func (d *device) Alloc(kind ccl.Location, size int) (ccl.Buffer, error) {
	feature, isOptional := featureOfMemory[kind]
	if isOptional && !d.info.Capabilities.Has(feature) {
		return ccl.Buffer{}, d.info.Require(feature)
	}
	at := kind
	if kind == ccl.Local || isOptional {
		at = d.info.Location
	}
	if size < 0 || at < ccl.Host || int(at) >= len(d.gpus) {
		return ccl.Buffer{}, ccl.Errorf(ccl.ErrInvalidArgument, "cannot allocate %d bytes on %s: there are %d GPUs", size, at, len(d.gpus))
	}
	var memory allocation
	err := d.withCurrentGPU(at, func() (err error) {
		memory, err = d.allocate(kind, at, size)
		return err
	})
	if err != nil {
		return ccl.Buffer{}, err
	}
	handle := d.newHandle()
	d.buffers[handle] = memory
	return ccl.Buffer{Handle: handle, Size: size, Location: at}, nil
}

// Free implements [ccl.Device].
func (d *device) Free(buffer ccl.Buffer) error {
	memory, err := find(d, d.buffers, buffer.Handle, "buffer")
	if err != nil {
		return err
	}
	if buffer.Offset != 0 {
		return ccl.Errorf(ccl.ErrInvalidArgument, "free: this is %d bytes into its buffer", buffer.Offset)
	}
	delete(d.buffers, buffer.Handle)
	freeErr := d.withCurrentGPU(memory.location, func() error { return d.free(memory) })
	if memory.location == ccl.Host {
		return freeErr
	}
	releaseErr := d.releaseIfUnused(d.gpus[memory.location])
	return errors.Join(freeErr, releaseErr)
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
