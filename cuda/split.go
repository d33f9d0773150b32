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
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Split implements [ccl.Device].
func (d *device) Split(ctx context.Context, handle ccl.Comm, color, key int) (ccl.Comm, error) {
	return d.split(ctx, handle, color, key, ccl.CommConfig{})
}

// split gives the child the parent's config, unless it is given one that says more than whether to block.
func (d *device) split(ctx context.Context, handle ccl.Comm, color, key int, config ccl.CommConfig) (ccl.Comm, error) {
	parent, findErr := d.liveComm(handle)
	if err := errors.Join(findErr, d.info.Require(ccl.Split)); err != nil {
		return ccl.Comm{}, err
	}
	config.Blocking = parent.isBlocking
	var native *C.ncclConfig_t
	if config != (ccl.CommConfig{Blocking: parent.isBlocking}) {
		native = nativeConfig(config)
	}
	return d.makeChild(ctx, parent, "ncclCommSplit", color != ccl.NoColor, func(output *C.ncclComm_t) C.ncclResult_t {
		return C.call_ncclCommSplit(parent.native, C.int(color), C.int(key), output, native)
	})
}

// shrink is [ccl.Comms.Shrink].
func (d *device) shrink(ctx context.Context, handle ccl.Comm, excluded []int) (ccl.Comm, error) {
	parent, findErr := d.liveComm(handle)
	if err := errors.Join(findErr, d.info.Require(ccl.Shrink)); err != nil {
		return ccl.Comm{}, err
	}
	isWrong := func(rank int) bool { return rank < 0 || rank >= parent.size || rank == parent.rank }
	if len(excluded) == 0 || slices.ContainsFunc(excluded, isWrong) {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "shrink: rank %d of %d cannot exclude %v", parent.rank, parent.size, excluded)
	}
	list := make([]C.int, len(excluded))
	for i, rank := range excluded {
		list[i] = C.int(rank)
	}
	return d.makeChild(ctx, parent, "ncclCommShrink", true, func(output *C.ncclComm_t) C.ncclResult_t {
		return C.call_ncclCommShrink(parent.native, &list[0], C.int(len(list)), output, nil, 0)
	})
}

// makeChild has start call the library's function that is named by what, and waits for the communicator, if this rank gets one.
func (d *device) makeChild(
	ctx context.Context, parent *comm, what string, getsOne bool, start func(output *C.ncclComm_t) C.ncclResult_t,
) (ccl.Comm, error) {
	// One of NCCL's threads writes the child later, so it goes in C's memory, which after a failure is never safe to free.
	output := (*C.ncclComm_t)(C.calloc(1, C.sizeof_ncclComm_t))
	d.beginCall()
	if err := d.finish(ctx, parent, what, inProgressIfSuccess(start(output))); err != nil {
		return ccl.Comm{}, err
	}
	if !getsOne {
		C.free(unsafe.Pointer(output))
		return ccl.Comm{}, nil
	}
	child := &comm{gpu: parent.gpu, isBlocking: parent.isBlocking}
	if err := d.awaitChild(ctx, child, what, output); err != nil {
		return ccl.Comm{}, err
	}
	C.free(unsafe.Pointer(output))
	return d.addComm(child)
}

// awaitChild waits until the library has written the child to output, and the child is ready.
func (d *device) awaitChild(ctx context.Context, child *comm, what string, output *C.ncclComm_t) error {
	err := d.poll(ctx, func() (done bool, err error) {
		child.native = C.ncclComm_t(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(output))))
		return child.isLive(), nil
	})
	if err != nil {
		return err
	}
	return d.finish(ctx, child, what, C.AC_NCCL_IN_PROGRESS)
}
