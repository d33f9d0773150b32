//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import "github.com/allcheck/allcheck/harness/ccl"

// Each stream's barrier has its own operand, so that barriers on different streams do not race.
const (
	scratchSlots    = 1024
	scratchSlotSize = 16
)

// resolvedCall is a call in the library's terms.
type resolvedCall struct {
	kind       ccl.Kind
	send, recv C.uintptr_t
	count      int
	dtype      ccl.DType
	op         C.ncclRedOp_t
	// rank is the root or the peer.
	rank int
	// comm is nil for a copy.
	comm   *comm
	stream *stream
	// position is its place among the calls that were enqueued together.
	position int
}

// resolve checks a call, and turns its handles into the library's pointers. Unless it fails or has a PreMul,
// it neither allocates nor calls C, since every call that is enqueued comes through it.
func (d *device) resolve(call ccl.Call) (resolved resolvedCall, err error) {
	resolved = resolvedCall{kind: call.Kind, count: call.Count, dtype: call.DType, op: C.ncclRedOp_t(call.Op), rank: call.Root}
	// The find methods ask C for the thread, so here they only supply the errors.
	resolved.stream = d.streams[call.Stream.Handle]
	if resolved.stream == nil {
		_, err = d.findStream(call.Stream)
		return resolved, err
	}
	if call.Kind != ccl.Copy {
		resolved.comm = d.comms[call.Comm.Handle]
		if resolved.comm == nil || !resolved.comm.isLive() {
			_, err = d.liveComm(call.Comm)
			return resolved, err
		}
		// The sizes of the buffers follow from these, so the caller's word is not taken for them.
		call.Comm.Rank = resolved.comm.rank
		call.Comm.Size = resolved.comm.size
	}
	if err := call.Validate(); err != nil {
		return resolved, err
	}
	if err := d.checkTakes(&call); err != nil {
		return resolved, err
	}
	if call.Kind == ccl.Barrier {
		err = d.resolveBarrier(&resolved, call.Stream)
		return resolved, err
	}
	if call.Kind.HasPeer() {
		resolved.rank = call.Peer
	}
	if call.PreMul != (ccl.PreMul{}) && call.Kind.Reduces() {
		resolved.op, err = d.opOf(&call, resolved.comm)
		if err != nil {
			return resolved, err
		}
	}
	sendSize, recvSize := call.Bytes()
	resolved.send, err = d.address(call.Send, sendSize)
	if err != nil {
		return resolved, err
	}
	resolved.recv, err = d.address(call.Recv, recvSize)
	return resolved, err
}

// resolveBarrier makes a barrier, which NCCL lacks, an all-reduce in place of the stream's own operand.
func (d *device) resolveBarrier(barrier *resolvedCall, on ccl.Stream) error {
	slot := int(on.Handle % scratchSlots)
	address, err := d.address(d.scratch.Slice(slot*scratchSlotSize, scratchSlotSize), scratchSlotSize)
	barrier.kind = ccl.AllReduce
	barrier.count = 1
	barrier.dtype = ccl.Int32
	barrier.op = C.ncclRedOp_t(ccl.Max)
	barrier.send = address
	barrier.recv = address
	return err
}

// checkTakes is [ccl.Info.Takes] for a call that has been validated. It remembers what is taken, since Takes allocates.
func (d *device) checkTakes(call *ccl.Call) error {
	op := ccl.Sum
	if call.Kind.Reduces() {
		op = call.Op
	}
	isTaken := &d.taken[call.Kind][call.DType][op]
	if *isTaken {
		return nil
	}
	err := d.info.Takes(*call)
	*isTaken = err == nil
	return err
}
