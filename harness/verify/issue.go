package verify

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// issue enqueues the batch's calls, a group at a time. Its error names the group that the device refused.
func (r *Runner) issue(batch *placedBatch) error {
	for rest := batch.calls; len(rest) > 0; {
		length := 1
		for length < len(rest) && rest[length].Grouped {
			length++
		}
		group := rest[:length]
		if err := r.enqueue(group); err != nil {
			return batch.failedIn(group, err)
		}
		rest = rest[length:]
	}
	return nil
}

// enqueue makes the calls as one group, after any delay that they ask of this rank.
// It leaves out those that the library is known to refuse.
func (r *Runner) enqueue(group []*placedCall) error {
	var calls []ccl.Call
	for _, c := range group {
		if c.LateRank%r.world.Size == r.world.Rank {
			time.Sleep(c.Delay)
		}
		if !c.defect.Refused {
			calls = r.appendDeviceCalls(calls, c)
		}
	}
	if calls == nil {
		return nil
	}
	return r.device.Enqueue(r.rank.Context(), calls...)
}

// appendDeviceCalls adds what the device is given for a call: one collective, or a send and a recv.
func (r *Runner) appendDeviceCalls(calls []ccl.Call, c *placedCall) []ccl.Call {
	call := c.call
	call.Send = r.arena.Slice(call.Send.Offset, call.Send.Size)
	call.Recv = r.arena.Slice(call.Recv.Offset, call.Recv.Size)
	call.Comm = r.comm(c.Comm)
	call.Stream = r.stream(c.Stream)
	if c.Kind != ccl.Send {
		return append(calls, call)
	}

	send := call
	send.Recv = ccl.Buffer{}
	send.Peer = (c.member.rank + call.Root) % c.member.size

	recv := call
	recv.Kind = ccl.Recv
	recv.Send = ccl.Buffer{}
	recv.Peer = c.sourceOf(0).rank

	// Either may come first in a group.
	if c.ID%2 == 1 {
		return append(calls, recv, send)
	}
	return append(calls, send, recv)
}

// syncStreams waits for each of the batch's streams, in the order of their first use.
func (r *Runner) syncStreams(batch *placedBatch) error {
	var synced []int
	for _, c := range batch.calls {
		if slices.Contains(synced, c.Stream) {
			continue
		}
		if err := r.device.Sync(r.rank.Context(), r.stream(c.Stream)); err != nil {
			return err
		}
		synced = append(synced, c.Stream)
	}
	return nil
}
