//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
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
	return d.connect(ctx, id, rank, size, ccl.CommConfig{})
}

func checkRank(rank, size int) error {
	if rank < 0 || rank >= size || size > maxRanks {
		return ccl.Errorf(ccl.ErrInvalidArgument, "connect: there is no rank %d of %d", rank, size)
	}
	return nil
}

func (d *device) connect(ctx context.Context, id ccl.UniqueID, rank, size int, config ccl.CommConfig) (ccl.Comm, error) {
	if err := checkRank(rank, size); err != nil {
		return ccl.Comm{}, err
	}
	if err := d.checkThread(); err != nil {
		return ccl.Comm{}, err
	}
	config.Blocking = config.Blocking || d.blocking
	var native C.ncclComm_t // NCCL 2.22 dereferences it on failure, unless it starts as nil
	d.beginCall()
	result := initRank(&native, id, rank, size, config)
	c := &comm{native: native, gpu: d.own, isBlocking: config.Blocking}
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
func initRank(output *C.ncclComm_t, id ccl.UniqueID, rank, size int, config ccl.CommConfig) C.ncclResult_t {
	nativeID := *(*C.ncclUniqueId)(unsafe.Pointer(&id))
	if !has(C.slot_ncclCommInitRankConfig) {
		return C.call_ncclCommInitRank(output, C.int(size), nativeID, C.int(rank))
	}
	return C.call_ncclCommInitRankConfig(output, C.int(size), nativeID, C.int(rank), nativeConfig(config))
}

func nativeConfig(config ccl.CommConfig) *C.ncclConfig_t {
	native := &C.ncclConfig_t{
		size:           C.sizeof_ncclConfig_t,
		magic:          C.AC_NCCL_MAGIC,
		version:        oldestVersion,
		cgaClusterSize: C.AC_NCCL_UNSET,
		minCTAs:        C.AC_NCCL_UNSET,
		maxCTAs:        C.AC_NCCL_UNSET,
		splitShare:     C.AC_NCCL_UNSET,
	}
	if config.Blocking {
		native.blocking = 1
	}
	if config.SharesWithSplits {
		native.splitShare = 1
	}
	if config.CTAs != 0 { // NCCL refuses a least that comes without a most (NVIDIA/nccl#2256)
		native.minCTAs = C.int(config.CTAs)
		native.maxCTAs = C.int(config.CTAs)
	}
	return native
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

// comms implements [ccl.Comms].
type comms struct{ device *device }

func (c comms) Connect(ctx context.Context, id ccl.UniqueID, rank, size int, config ccl.CommConfig) (ccl.Comm, error) {
	if err := c.device.info.Require(ccl.CommConfigs); err != nil {
		return ccl.Comm{}, err
	}
	return c.device.connect(ctx, id, rank, size, config)
}

func (c comms) Split(ctx context.Context, parent ccl.Comm, color, key int, config ccl.CommConfig) (ccl.Comm, error) {
	return c.device.split(ctx, parent, color, key, config)
}

func (c comms) Shrink(ctx context.Context, parent ccl.Comm, excluded []int) (ccl.Comm, error) {
	return c.device.shrink(ctx, parent, excluded)
}
