//go:build linux && cgo

package cuda

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"context"
	"errors"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// registration is a registered buffer or a window. Its native handle need not be an address.
type registration struct {
	comm     *comm
	native   C.uintptr_t
	isWindow bool
}

// registrations implements [ccl.Registrations].
type registrations struct{ device *device }

// Before anyBufferVersion, NCCL registers only for NVLS, and refuses memory that is not aligned as that needs.
const anyBufferVersion = 22000

// errNotRegistered is for a call that has succeeded and left the handle NULL, as NCCL does where the feature is off or cannot work.
var errNotRegistered = ccl.Errorf(ccl.ErrUnsupported, "the library has not registered the buffer")

// resolve returns the communicator, and the buffer's address, if the device has the feature.
func (r registrations) resolve(handle ccl.Comm, buffer ccl.Buffer, feature ccl.Feature) (*comm, C.uintptr_t, error) {
	d := r.device
	c, commErr := d.liveComm(handle)
	address, bufferErr := d.address(buffer, buffer.Size)
	return c, address, errors.Join(d.info.Require(feature), commErr, bufferErr)
}

func (r registrations) Register(handle ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	d := r.device
	c, address, err := r.resolve(handle, buffer, ccl.RegisteredBuffers)
	if err != nil {
		return ccl.Registration{}, err
	}
	var native C.uintptr_t // older releases may leave it unwritten
	d.beginCall()
	result := C.ac_register(c.native, address, C.size_t(buffer.Size), &native)
	if result == C.AC_NCCL_INVALID_ARGUMENT && d.version < anyBufferVersion {
		return ccl.Registration{}, errNotRegistered
	}
	if err := d.ncclError("ncclCommRegister", result); err != nil {
		return ccl.Registration{}, err
	}
	return r.add(registration{comm: c, native: native})
}

func (r registrations) RegisterWindow(ctx context.Context, handle ccl.Comm, buffer ccl.Buffer) (ccl.Registration, error) {
	d := r.device
	c, address, err := r.resolve(handle, buffer, ccl.SymmetricWindows)
	if err != nil {
		return ccl.Registration{}, err
	}
	// One of NCCL's threads may write the window later, so it goes in C's memory, which after a failure is never safe to free.
	output := (*C.uintptr_t)(C.calloc(1, C.sizeof_uintptr_t))
	d.beginCall()
	result := C.ac_register_window(c.native, address, C.size_t(buffer.Size), output)
	if err := d.finish(ctx, c, "ncclCommWindowRegister", inProgressIfSuccess(result)); err != nil {
		return ccl.Registration{}, err
	}
	native := *output
	C.free(unsafe.Pointer(output))
	return r.add(registration{comm: c, native: native, isWindow: true})
}

func (r registrations) add(made registration) (ccl.Registration, error) {
	if made.native == 0 {
		return ccl.Registration{}, errNotRegistered
	}
	handle := r.device.newHandle()
	r.device.registrations[handle] = made
	return ccl.Registration{Handle: handle}, nil
}

func (r registrations) Deregister(handle ccl.Registration) error {
	d := r.device
	ended, err := find(d, d.registrations, handle.Handle, "registration")
	if err != nil {
		return err
	}
	delete(d.registrations, handle.Handle)
	if !ended.comm.isLive() { // it has ended with its communicator
		return nil
	}
	d.beginCall()
	if ended.isWindow {
		return d.ncclError("ncclCommWindowDeregister", C.ac_deregister_window(ended.comm.native, ended.native))
	}
	return d.ncclError("ncclCommDeregister", C.ac_deregister(ended.comm.native, ended.native))
}
