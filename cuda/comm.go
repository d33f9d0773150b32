//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// comm is a communicator. Unless it blocks, its calls return "in progress" and are polled.
type comm struct {
	// native is nil once it is destroyed or an abort has been started, and abort is set until that has been seen to end.
	native C.ncclComm_t
	abort  *pendingAbort

	gpu        *gpu
	isBlocking bool
	rank, size int
	// busyOn is the stream of its last call, until that is synced.
	busyOn    *stream
	finalized bool
}

func (c *comm) isLive() bool { return c.native != nil }

var errAbortedEarlier = ccl.Errorf(ccl.ErrAborted, "the communicator was aborted after an earlier failure")

// liveComm is [device.findComm] for a communicator that can still take calls.
func (d *device) liveComm(handle ccl.Comm) (*comm, error) {
	c, err := d.findComm(handle)
	if err != nil {
		return nil, err
	}
	if !c.isLive() {
		return nil, errAbortedEarlier
	}
	return c, nil
}

// Before endsLaunchesVersion, an operation that did not block stays in the thread's group until the next call that checks the
// same communicator, which a poll of its state does not. A call on another one then crashes (NVIDIA/nccl#1605).
const endsLaunchesVersion = 22700

// finish takes the result of the library's function that is named by what. If that is "in progress" it waits for
// the function's end, and aborts the communicator if that fails or takes too long.
func (d *device) finish(ctx context.Context, c *comm, what string, result C.ncclResult_t) error {
	if result != C.AC_NCCL_IN_PROGRESS {
		return d.ncclError(what, result)
	}
	if err := d.awaitProgress(ctx, c, what); err != nil {
		return d.abortAfterFailure(err, c)
	}
	return nil
}

// inProgressIfSuccess is for the functions that return success while they are still in progress: only the communicator's state tells.
func inProgressIfSuccess(result C.ncclResult_t) C.ncclResult_t {
	if result == success {
		return C.AC_NCCL_IN_PROGRESS
	}
	return result
}

func (d *device) awaitProgress(ctx context.Context, c *comm, what string) error {
	err := d.poll(ctx, func() (done bool, err error) {
		state := C.ac_comm_state(c.native)
		if state == C.AC_NCCL_IN_PROGRESS {
			return false, nil
		}
		return true, d.ncclError(what, state)
	})
	if err != nil || d.version >= endsLaunchesVersion {
		return err
	}
	var size C.int
	return d.ncclError("ncclCommCount", C.call_ncclCommCount(c.native, &size))
}

// backgroundError returns the failure, if any, that the communicator's pending calls have met.
func (d *device) backgroundError(c *comm, what string) error {
	state := C.ac_comm_state(c.native)
	if state == C.AC_NCCL_IN_PROGRESS {
		return nil
	}
	return d.explain(resultError(what, state), d.pendingStart)
}

// asyncError is [ccl.Extras.AsyncError].
func (d *device) asyncError(handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	return d.backgroundError(c, "the communicator")
}

// finalize is [ccl.Extras.Finalize]. Where it can, it leaves the pending calls for the library to flush, which is part of what is tested.
func (d *device) finalize(ctx context.Context, handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	if c.finalized {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the communicator was already finalized")
	}
	// A blocking finalize has no deadline. On one rank, NCCL puts a call on the stream and keeps no record of it.
	if c.isBlocking || c.size == 1 {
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

// Destroy implements [ccl.Device]. It leaves a communicator that has failed to [device.Abort], since the library would free nothing.
func (d *device) Destroy(ctx context.Context, handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	// ncclCommDestroy would wait for the pending calls too, but with no deadline.
	if !has(C.slot_ncclCommFinalize) {
		err = d.drain(ctx, c)
	} else if !c.finalized {
		err = d.finalize(ctx, handle)
	}
	if err != nil {
		return err
	}
	d.beginCall()
	if err := d.ncclError("ncclCommDestroy", C.call_ncclCommDestroy(c.native)); err != nil {
		return err
	}
	c.native = nil
	delete(d.comms, handle.Handle)
	d.notePendingCalls()
	return nil
}
