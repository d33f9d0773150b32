//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Each stream's barrier has its own operand, so that barriers on different streams do not race.
const (
	scratchSlots    = 1024
	scratchSlotSize = 16
)

// resolved is a call in the library's terms.
type resolved struct {
	kind       ccl.Kind
	send, recv C.uintptr_t
	count      int
	dtype      ccl.DType
	op         ccl.Op
	// rank is the root or the peer.
	rank   int
	comm   *comm
	stream *stream
	// position is its place among the calls that were enqueued together.
	position int
}

// Enqueue allocates nothing for one call or two.
func (d *device) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	// Asking for the thread costs as much as reaching the library, so timed calls have only the first of a run checked.
	if !d.isInTimedRun() {
		if err := d.checkThread(); err != nil {
			return err
		}
	}
	var room, roomForCopies [2]resolved
	group, copies := room[:0], roomForCopies[:0]
	for i := range calls {
		r, err := d.resolve(calls[i])
		if err != nil {
			return err
		}
		r.position = i
		switch {
		case calls[i].IsEmpty():
		case r.kind == ccl.Copy:
			copies = append(copies, r)
		default:
			group = append(group, r)
		}
	}
	for _, r := range copies {
		if err := gpuError("copy", C.ac_copy(r.recv, r.send, C.size_t(r.count*r.dtype.Size()), r.stream.native)); err != nil {
			return err
		}
	}
	if len(group) == 0 {
		return nil
	}
	return d.launch(ctx, group, calls)
}

// isInTimedRun reports whether the device is among calls that are being issued back to back, and timed.
func (d *device) isInTimedRun() bool { return d.timed && d.hasPendingCalls }

// launch hands the group to the library, and returns when it is on its streams. The calls are what it was resolved from.
func (d *device) launch(ctx context.Context, group []resolved, calls []ccl.Call) error {
	if err := d.beginLaunch(group); err != nil {
		return err
	}
	return d.endLaunch(ctx, group, calls, d.issueGroup(group))
}

// issueGroup only hands the group to the library.
func (d *device) issueGroup(group []resolved) outcome {
	d.launches.reset()
	d.launches.add(group)
	return d.launches.issueFrom(0)
}

// beginLaunch comes before a group is issued.
func (d *device) beginLaunch(group []resolved) error {
	if !d.hasImplicitOrder {
		if err := d.orderByEvents(group); err != nil {
			return err
		}
	}
	d.beginCall()
	return nil
}

// endLaunch waits until a group that has been issued is on its streams. If it fails, its communicators are aborted.
func (d *device) endLaunch(ctx context.Context, group []resolved, calls []ccl.Call, issued outcome) error {
	d.hasPendingCalls = true
	for i := range group {
		group[i].comm.busyOn = group[i].stream
	}
	if issued.result == 0 {
		return nil
	}
	what := nameOfFailed(group, issued.failed, calls)
	var err error
	for i := 0; i < len(group) && err == nil; i++ {
		err = d.finish(ctx, group[i].comm, what, issued.result)
	}
	if err == nil {
		return nil
	}
	if issued.failed != wholeGroup {
		err = d.noteDefect(err, calls[issued.failed])
	}
	// Part of a group that has failed may be running, and waiting for the rest.
	comms := make([]*comm, len(group))
	for i := range group {
		comms[i] = group[i].comm
	}
	return d.abandon(err, comms...)
}

// nameOfFailed is what a failure's message starts with.
func nameOfFailed(group []resolved, failed int, calls []ccl.Call) string {
	switch {
	case len(group) == 1:
		return group[0].kind.String()
	case failed != wholeGroup:
		return fmt.Sprintf("%s, call %d of a group of %d", calls[failed], failed+1, len(calls))
	default:
		return "a group of calls"
	}
}

func (d *device) resolve(call ccl.Call) (r resolved, err error) {
	r = resolved{kind: call.Kind, count: call.Count, dtype: call.DType, op: call.Op, rank: call.Root, stream: d.streams[call.Stream.Handle]}
	if r.stream == nil {
		_, err = find(d, d.streams, call.Stream.Handle, "stream")
		return r, err
	}
	if call.Kind != ccl.Copy {
		if r.comm = d.comms[call.Comm.Handle]; r.comm == nil || r.comm.native == nil {
			_, err = d.liveComm(call.Comm)
			return r, err
		}
		call.Comm.Rank, call.Comm.Size = r.comm.rank, r.comm.size
	}
	if err = call.Validate(); err == nil {
		err = d.checkTakes(&call)
	}
	if err != nil {
		return r, err
	}
	sendSize, recvSize := call.Bytes()
	switch {
	case call.Kind.HasPeer():
		r.rank = call.Peer
	case call.Kind == ccl.Barrier:
		r.kind, r.count, r.dtype, r.op = ccl.AllReduce, 1, ccl.Int32, ccl.Max
		call.Send = d.scratch.Slice(int(call.Stream.Handle%scratchSlots)*scratchSlotSize, scratchSlotSize)
		call.Recv, sendSize, recvSize = call.Send, scratchSlotSize, scratchSlotSize
	}
	if r.send, err = d.address(call.Send, sendSize); err == nil {
		r.recv, err = d.address(call.Recv, recvSize)
	}
	return r, err
}

// checkTakes remembers what the device takes, since Info.Takes allocates. The call has been validated.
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
