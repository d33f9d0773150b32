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
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// comm is a communicator that, where the library allows, never blocks: its calls return "in progress" and are polled.
type comm struct {
	// native is nil once the communicator has been aborted.
	native     C.ncclComm_t
	rank, size int
	// busyOn is the stream of its last call, until that is synced.
	busyOn    *stream
	finalized bool
}

// ready reports whether the communicator's last operation is over.
func (c *comm) ready(what string) (bool, error) {
	state := C.ac_comm_state(c.native)
	if state == C.AC_NCCL_IN_PROGRESS {
		return false, nil
	}
	return true, ncclError(what, state)
}

// abandon aborts the communicator because of cause, and returns that with what the library has to say.
func (c *comm) abandon(cause error) error {
	if errors.Is(cause, ccl.ErrTimeout) && c.native != nil {
		cause = fmt.Errorf("%w, and aborted the communicator%s", cause, lastError())
	}
	return errors.Join(cause, c.abort())
}

func (c *comm) abort() error {
	native := c.native
	if c.native, c.busyOn = nil, nil; native == nil {
		return nil
	}
	return ncclError("ncclCommAbort", C.call_ncclCommAbort(native))
}

// settle finishes an operation that returned result.
func (d *device) settle(ctx context.Context, c *comm, what string, result C.ncclResult_t) error {
	if result != C.AC_NCCL_IN_PROGRESS {
		return ncclError(what, result)
	}
	if err := d.poll(ctx, func() (bool, error) { return c.ready(what) }); err != nil {
		return c.abandon(err)
	}
	return nil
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
	err := ncclError("ncclGetUniqueId", C.call_ncclGetUniqueId((*C.ncclUniqueId)(unsafe.Pointer(&id))))
	return id, err
}

func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size || size > 1<<30 {
		return ccl.Comm{}, ccl.Errorf(ccl.ErrInvalidArgument, "connect: there is no rank %d of %d", rank, size)
	}
	if err := d.checkThread(); err != nil {
		return ccl.Comm{}, err
	}
	native, result := initRank(id, rank, size)
	c := &comm{native: native}
	err := d.settle(ctx, c, "ncclCommInitRank", result)
	if result == C.AC_NCCL_CUDA_ERROR && native == nil {
		C.call_ncclGroupEnd() // that early failure leaves a group open on the thread
	}
	if err != nil {
		return ccl.Comm{}, errors.Join(err, c.abort())
	}
	return d.adopt(c)
}

// initRank starts from a nil communicator, which NCCL 2.22 dereferences on failure if it is not.
func initRank(id ccl.UniqueID, rank, size int) (native C.ncclComm_t, result C.ncclResult_t) {
	nativeID := *(*C.ncclUniqueId)(unsafe.Pointer(&id))
	if !has(C.slot_ncclCommInitRankConfig) {
		result = C.call_ncclCommInitRank(&native, C.int(size), nativeID, C.int(rank))
		return native, result
	}
	config := C.ncclConfig_t{
		size: C.sizeof_ncclConfig_t, magic: C.AC_NCCL_MAGIC, version: oldestVersion, blocking: 0,
		cgaClusterSize: C.AC_NCCL_UNSET, minCTAs: C.AC_NCCL_UNSET, maxCTAs: C.AC_NCCL_UNSET, splitShare: C.AC_NCCL_UNSET,
	}
	result = C.call_ncclCommInitRankConfig(&native, C.int(size), nativeID, C.int(rank), &config)
	return native, result
}

// adopt takes the rank and size from the library, not from what was asked for.
func (d *device) adopt(c *comm) (ccl.Comm, error) {
	var rank, size C.int
	err := errors.Join(
		ncclError("ncclCommUserRank", C.call_ncclCommUserRank(c.native, &rank)),
		ncclError("ncclCommCount", C.call_ncclCommCount(c.native, &size)))
	if err != nil {
		return ccl.Comm{}, errors.Join(err, c.abort())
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
	// Unlike the other calls, it returns success while it is still in progress: only the parent's state tells.
	result := C.call_ncclCommSplit(p.native, C.int(color), C.int(key), output, nil)
	err = d.settle(ctx, p, "ncclCommSplit", cmp.Or(result, C.AC_NCCL_IN_PROGRESS))
	if err == nil && color != ccl.NoColor {
		err = d.poll(ctx, func() (bool, error) {
			child.native = C.ncclComm_t(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(output))))
			return child.native != nil, nil
		})
		if err == nil {
			err = d.settle(ctx, child, "ncclCommSplit", C.AC_NCCL_IN_PROGRESS)
		}
	}
	if err != nil {
		return ccl.Comm{}, err
	}
	if C.free(unsafe.Pointer(output)); color == ccl.NoColor {
		return ccl.Comm{}, nil
	}
	return d.adopt(child)
}

func (d *device) finalize(ctx context.Context, handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err != nil {
		return err
	}
	if c.finalized {
		return ccl.Errorf(ccl.ErrInvalidArgument, "the communicator was already finalized")
	}
	if err := d.drain(ctx, c); err != nil {
		return err
	}
	c.finalized = true
	return d.settle(ctx, c, "ncclCommFinalize", C.call_ncclCommFinalize(c.native))
}

// drain waits, under the deadline, for what the library's own teardown would wait for without one.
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
	if err == nil {
		err = ncclError("ncclCommDestroy", C.call_ncclCommDestroy(c.native))
	}
	if err == nil {
		delete(d.comms, handle.Handle)
	}
	return err
}

func (d *device) Abort(handle ccl.Comm) error {
	c, err := find(d, d.comms, handle.Handle, "communicator")
	if err != nil {
		return err
	}
	delete(d.comms, handle.Handle)
	return c.abort()
}

func (d *device) asyncError(handle ccl.Comm) error {
	c, err := d.liveComm(handle)
	if err == nil {
		_, err = c.ready("the communicator")
	}
	return err
}
