//go:build linux && cgo

package cuda

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// comm is a communicator. Unless the device's communicators block, its calls return "in progress" and are polled.
type comm struct {
	// native is nil once an abort has been started.
	native     C.ncclComm_t
	abort      *abort
	rank, size int
	// busyOn is the stream of its last call, until that is synced.
	busyOn    *stream
	finalized bool
}

// Before endsLaunchesVersion, an operation that did not block stays in the thread's group until the next call that checks the
// same communicator, which a poll of its state does not. A call on another one then crashes (NVIDIA/nccl#1605).
const endsLaunchesVersion = 22700

// finish waits for the end of an operation that returned result. If that fails or takes too long, it aborts the communicator.
func (d *device) finish(ctx context.Context, c *comm, what string, result C.ncclResult_t) error {
	if result != C.AC_NCCL_IN_PROGRESS {
		return d.ncclError(what, result)
	}
	err := d.poll(ctx, func() (bool, error) {
		state := C.ac_comm_state(c.native)
		if state == C.AC_NCCL_IN_PROGRESS {
			return false, nil
		}
		return true, d.ncclError(what, state)
	})
	if err == nil && d.version < endsLaunchesVersion {
		var size C.int
		err = d.ncclError("ncclCommCount", C.call_ncclCommCount(c.native, &size))
	}
	if err != nil {
		return d.abandon(err, c)
	}
	return nil
}

// backgroundError returns the failure, if any, that the communicator's pending calls have met.
func (d *device) backgroundError(c *comm, what string) error {
	state := C.ac_comm_state(c.native)
	if state == C.AC_NCCL_IN_PROGRESS {
		return nil
	}
	return d.explain(resultError(what, state), d.pendingStart)
}

var errAbandoned = ccl.Errorf(ccl.ErrAborted, "the communicator was aborted after an earlier failure")

func (d *device) liveComm(handle ccl.Comm) (*comm, error) {
	c, err := find(d, d.comms, handle.Handle, "communicator")
	if err == nil && c.native == nil {
		return nil, errAbandoned
	}
	return c, err
}

func (d *device) NewID() (ccl.UniqueID, error) {
	var id ccl.UniqueID
	d.beginCall()
	err := d.ncclError("ncclGetUniqueId", C.call_ncclGetUniqueId((*C.ncclUniqueId)(unsafe.Pointer(&id))))
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size || size > 1<<30 {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "connect: there is no rank %d of %d", rank, size)
	}
	if err := d.checkThread(); err != nil {
		return ccl.Comm{}, err
	}
	return d.connect(ctx, id, rank, size, d.blocking)
}

func (d *device) connect(ctx context.Context, id ccl.UniqueID, rank, size int, blocking bool) (ccl.Comm, error) {
	d.beginCall()
	native, result := initRank(id, rank, size, blocking)
	c := &comm{native: native}
	err := d.finish(ctx, c, "ncclCommInitRank", result)
	if result == C.AC_NCCL_CUDA_ERROR && native == nil {
		C.call_ncclGroupEnd() // that early failure leaves a group open on the thread
	}
	if err != nil {
		return ccl.Comm{}, d.abandon(err, c)
	}
	return d.adopt(c)
}

// initRank starts from a nil communicator, which NCCL 2.22 dereferences on failure if it is not.
func initRank(id ccl.UniqueID, rank, size int, blocking bool) (native C.ncclComm_t, result C.ncclResult_t) {
	nativeID := *(*C.ncclUniqueId)(unsafe.Pointer(&id))
	if !has(C.slot_ncclCommInitRankConfig) {
		result = C.call_ncclCommInitRank(&native, C.int(size), nativeID, C.int(rank))
		return native, result
	}
	config := C.ncclConfig_t{
		size: C.sizeof_ncclConfig_t, magic: C.AC_NCCL_MAGIC, version: oldestVersion,
		cgaClusterSize: C.AC_NCCL_UNSET, minCTAs: C.AC_NCCL_UNSET, maxCTAs: C.AC_NCCL_UNSET, splitShare: C.AC_NCCL_UNSET,
	}
	if blocking {
		config.blocking = 1
	}
	result = C.call_ncclCommInitRankConfig(&native, C.int(size), nativeID, C.int(rank), &config)
	return native, result
}

// adopt takes the rank and size from the library, not from what was asked for.
func (d *device) adopt(c *comm) (ccl.Comm, error) {
	var rank, size C.int
	d.beginCall()
	err := errors.Join(
		d.ncclError("ncclCommUserRank", C.call_ncclCommUserRank(c.native, &rank)),
		d.ncclError("ncclCommCount", C.call_ncclCommCount(c.native, &size)))
	if err != nil {
		return ccl.Comm{}, d.abandon(err, c)
	}
	c.rank, c.size = int(rank), int(size)
	return ccl.Comm{Handle: add(d, d.comms, c), Rank: c.rank, Size: c.size}, nil
}

func (d *device) Split(ctx context.Context, parent ccl.Comm, color, key int) (ccl.Comm, error) {
	p, err := d.liveComm(parent)
	if err = errors.Join(err, d.info.Require(ccl.Split)); err != nil {
		return ccl.Comm{}, err
	}
	// One of NCCL's threads writes the child later, so it goes in C's memory, which after a failure is never safe to free.
	output := (*C.ncclComm_t)(C.calloc(1, C.sizeof_ncclComm_t))
	child := &comm{}
	d.beginCall()
	// Unlike the other calls, it returns success while it is still in progress: only the parent's state tells.
	result := C.call_ncclCommSplit(p.native, C.int(color), C.int(key), output, nil)
	err = d.finish(ctx, p, "ncclCommSplit", cmp.Or(result, C.AC_NCCL_IN_PROGRESS))
	if err == nil && color != ccl.NoColor {
		err = d.poll(ctx, func() (bool, error) {
			child.native = C.ncclComm_t(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(output))))
			return child.native != nil, nil
		})
		if err == nil {
			err = d.finish(ctx, child, "ncclCommSplit", C.AC_NCCL_IN_PROGRESS)
		}
	}
	if err != nil {
		return ccl.Comm{}, err
	}
	C.free(unsafe.Pointer(output))
	if color == ccl.NoColor {
		return ccl.Comm{}, nil
	}
	return d.adopt(child)
}

// finalize leaves the pending calls for the library to flush, which is part of what is tested.
func (d *device) finalize(ctx context.Context, handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	if c.finalized {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the communicator was already finalized")
	}
	// A blocking finalize has no deadline. On one rank, NCCL puts a call on the stream and keeps no record of it.
	if d.blocking || c.size == 1 {
		if err := d.drain(ctx, c); err != nil {
			return err
		}
	}
	c.finalized = true
	d.beginCall()
	return d.finish(ctx, c, "ncclCommFinalize", C.call_ncclCommFinalize(c.native))
}

// drain waits, under the deadline, for the communicator's pending calls.
func (d *device) drain(ctx context.Context, c *comm) error {
	for handle, s := range d.streams {
		if s == c.busyOn {
			return d.Sync(ctx, ccl.Stream{Handle: handle})
		}
	}
	return nil
}

// Destroy leaves a communicator that has failed to [device.Abort], since the library would free nothing.
func (d *device) Destroy(ctx context.Context, handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	switch {
	case err != nil:
	case !has(C.slot_ncclCommFinalize):
		err = d.drain(ctx, c)
	case !c.finalized:
		err = d.finalize(ctx, handle)
	}
	if err != nil {
		return err
	}
	d.beginCall()
	if err := d.ncclError("ncclCommDestroy", C.call_ncclCommDestroy(c.native)); err != nil {
		return err
	}
	delete(d.comms, handle.Handle)
	d.notePendingCalls()
	return nil
}

func (d *device) asyncError(handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	return d.backgroundError(c, "the communicator")
}
