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
	"sync/atomic"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

// maxRanks keeps the size of a communicator well within C's int.
const maxRanks = 1 << 30

// NewID implements [ccl.Device].
func (d *device) NewID() (ccl.UniqueID, error) {
	var id ccl.UniqueID
	d.beginCall()
	result := C.call_ncclGetUniqueId((*C.ncclUniqueId)(unsafe.Pointer(&id)))
	return id, d.ncclError("ncclGetUniqueId", result)
}

// Connect implements [ccl.Device]. If it fails, it aborts whatever the library had made.
func (d *device) Connect(ctx context.Context, id ccl.UniqueID, rank, size int) (ccl.Comm, error) {
	if rank < 0 || rank >= size || size > maxRanks {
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
		return ccl.Comm{}, d.abortAfterFailure(err, c)
	}
	return d.addComm(c)
}

// initRank calls ncclCommInitRankConfig, or ncclCommInitRank, which always blocks, where the library lacks that.
func initRank(id ccl.UniqueID, rank, size int, blocking bool) (C.ncclComm_t, C.ncclResult_t) {
	var native C.ncclComm_t // NCCL 2.22 dereferences it on failure, unless it starts as nil
	nativeID := *(*C.ncclUniqueId)(unsafe.Pointer(&id))
	if !has(C.slot_ncclCommInitRankConfig) {
		result := C.call_ncclCommInitRank(&native, C.int(size), nativeID, C.int(rank))
		return native, result
	}
	config := C.ncclConfig_t{
		size:           C.sizeof_ncclConfig_t,
		magic:          C.AC_NCCL_MAGIC,
		version:        oldestVersion,
		cgaClusterSize: C.AC_NCCL_UNSET,
		minCTAs:        C.AC_NCCL_UNSET,
		maxCTAs:        C.AC_NCCL_UNSET,
		splitShare:     C.AC_NCCL_UNSET,
	}
	if blocking {
		config.blocking = 1
	}
	result := C.call_ncclCommInitRankConfig(&native, C.int(size), nativeID, C.int(rank), &config)
	return native, result
}

// addComm gives a new communicator its handle. It takes the rank and size from the library, not from what was asked for.
func (d *device) addComm(c *comm) (ccl.Comm, error) {
	var rank, size C.int
	d.beginCall()
	rankErr := d.ncclError("ncclCommUserRank", C.call_ncclCommUserRank(c.native, &rank))
	sizeErr := d.ncclError("ncclCommCount", C.call_ncclCommCount(c.native, &size))
	if err := errors.Join(rankErr, sizeErr); err != nil {
		return ccl.Comm{}, d.abortAfterFailure(err, c)
	}
	c.rank = int(rank)
	c.size = int(size)
	handle := d.newHandle()
	d.comms[handle] = c
	return ccl.Comm{Handle: handle, Rank: c.rank, Size: c.size}, nil
}

// Split implements [ccl.Device].
func (d *device) Split(ctx context.Context, handle ccl.Comm, color, key int) (ccl.Comm, error) {
	parent, findErr := d.liveComm(handle)
	if err := errors.Join(findErr, d.info.Require(ccl.Split)); err != nil {
		return ccl.Comm{}, err
	}
	// One of NCCL's threads writes the child later, so it goes in C's memory, which after a failure is never safe to free.
	output := (*C.ncclComm_t)(C.calloc(1, C.sizeof_ncclComm_t))
	d.beginCall()
	result := C.call_ncclCommSplit(parent.native, C.int(color), C.int(key), output, nil)
	// Unlike the other calls, it returns success while it is still in progress: only the parent's state tells.
	if result == success {
		result = C.AC_NCCL_IN_PROGRESS
	}
	if err := d.finish(ctx, parent, "ncclCommSplit", result); err != nil {
		return ccl.Comm{}, err
	}
	if color == ccl.NoColor {
		C.free(unsafe.Pointer(output))
		return ccl.Comm{}, nil
	}
	child, err := d.awaitChild(ctx, output)
	if err != nil {
		return ccl.Comm{}, err
	}
	C.free(unsafe.Pointer(output))
	return d.addComm(child)
}

// awaitChild waits until the library has written the child of a split to output, and the child is ready.
func (d *device) awaitChild(ctx context.Context, output *C.ncclComm_t) (*comm, error) {
	child := &comm{}
	err := d.poll(ctx, func() (done bool, err error) {
		child.native = C.ncclComm_t(atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(output))))
		return child.isLive(), nil
	})
	if err != nil {
		return nil, err
	}
	return child, d.finish(ctx, child, "ncclCommSplit", C.AC_NCCL_IN_PROGRESS)
}
