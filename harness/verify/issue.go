package verify

import (
	"errors"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// issuer makes the calls of one batch, any number of times. It holds what their modes need of the device until it is released.
// Its maps are by the index of a call, and are nil until they are needed.
type issuer struct {
	*Runner
	// graphs has each under its first call.
	graphs     map[int]ccl.Graph
	preMuls    map[int]ccl.PreMul
	newStreams map[int]ccl.Stream
	// busy lists the streams that have calls pending, in the order of their first use.
	busy []ccl.Stream
}

// issue enqueues the batch's calls, a group or a graph at a time. Its error names the calls that the device refused.
func (in *issuer) issue(batch *placedBatch) error {
	for rest := batch.calls; len(rest) > 0; {
		calls := leadingGroup(rest)
		launch := in.launchGroup
		if rest[0].Mode.has(InGraph) {
			calls = in.leadingGraph(rest)
			launch = in.launchGraph
		}
		if err := in.inTurn(calls, func() error { return launch(batch, calls) }); err != nil {
			return batch.failedIn(calls, err)
		}
		rest = rest[len(calls):]
	}
	return nil
}

// leadingGroup returns the first call, and those that are grouped with it.
func leadingGroup(calls []*placedCall) []*placedCall {
	length := 1
	for length < len(calls) && calls[length].Grouped {
		length++
	}
	return calls[:length]
}

// inTurn launches the calls after any delay that they ask of this rank, on the thread that they ask for.
// It then waits for them if this rank is the one that is paced.
func (in *issuer) inTurn(calls []*placedCall, launch func() error) error {
	isPaced := false
	for _, c := range calls {
		if c.LateRank%in.world.Size == in.world.Rank {
			time.Sleep(c.Delay)
			isPaced = isPaced || c.Mode.has(Paced)
		}
	}
	var err error
	if calls[0].Mode.has(FromOtherThread) {
		err = in.extras.Threads.OnOtherThread(launch)
	} else {
		err = launch()
	}
	if err != nil || !isPaced {
		return err
	}
	return in.syncStreams()
}

// launchGroup enqueues the calls as one group, each on its own stream.
func (in *issuer) launchGroup(batch *placedBatch, group []*placedCall) error {
	return in.enqueue(batch, group, in.useStream)
}

// enqueue makes the calls as one group, with the guest's if the batch has one. It leaves out those that this rank does not make.
func (in *issuer) enqueue(batch *placedBatch, group []*placedCall, streamOf func(*placedCall) (ccl.Stream, error)) error {
	var calls []ccl.Call
	for _, c := range group {
		if !c.isMade() {
			continue
		}
		stream, err := streamOf(c)
		if err != nil {
			return err
		}
		preMul, err := in.preMulOf(c)
		if err != nil {
			return err
		}
		calls = c.appendTo(calls, handles{arena: in.arena, comm: in.comm(&c.Step), stream: stream, preMul: preMul})
		if batch.guest != nil {
			in.noteBusy(in.guest.stream)
			calls = batch.guest.calls[c.index].appendTo(calls, handles{arena: in.guest.arena, comm: in.guest.comm, stream: in.guest.stream})
		}
	}
	if calls == nil {
		return nil
	}
	// Frameworks make all the sends of an exchange first, or pair each with a recv.
	if first := group[0]; first.Mode.has(Uneven) && first.ID%2 == 0 {
		slices.SortStableFunc(calls, func(a, b ccl.Call) int { return int(max(a.Kind, ccl.Send)) - int(max(b.Kind, ccl.Send)) })
	}
	if err := in.device.Enqueue(in.rank.Context(), calls...); err != nil {
		return err
	}
	return in.destroyBriefPreMuls(group)
}

// handles are what the device knows a call's memory, communicator, stream and scalar by.
type handles struct {
	arena  ccl.Buffer
	comm   ccl.Comm
	stream ccl.Stream
	preMul ccl.PreMul
}

// appendDeviceCalls is [placedCall.appendTo] for a call that has no mode.
func (r *Runner) appendDeviceCalls(calls []ccl.Call, c *placedCall) []ccl.Call {
	return c.appendTo(calls, handles{arena: r.arena, comm: r.comm(&c.Step), stream: r.stream(c.Stream)})
}

// appendTo adds what the device is given for the call: one collective, or a send and a recv.
func (c *placedCall) appendTo(calls []ccl.Call, with handles) []ccl.Call {
	call := c.call
	call.Send = with.arena.Slice(call.Send.Offset, call.Send.Size)
	call.Recv = with.arena.Slice(call.Recv.Offset, call.Recv.Size)
	call.Comm = with.comm
	call.Stream = with.stream
	call.PreMul = with.preMul
	if c.Kind != ccl.Send {
		return append(calls, call)
	}
	send := call
	send.Count = call.Send.Size / c.DType.Size()
	send.Recv = ccl.Buffer{}
	send.Peer = (c.member.rank + call.Root) % c.member.size
	recv := call
	recv.Kind = ccl.Recv
	recv.Send = ccl.Buffer{}
	recv.Peer = c.sourceOf(0).rank
	// Either may come first in a group.
	if c.ID%2 == 1 {
		return c.appendTransfer(c.appendTransfer(calls, recv), send)
	}
	return c.appendTransfer(c.appendTransfer(calls, send), recv)
}

// appendTransfer adds a send or a recv. In an uneven exchange one that is empty has no buffer, as an empty tensor has none.
func (c *placedCall) appendTransfer(calls []ccl.Call, transfer ccl.Call) []ccl.Call {
	if transfer.Count > 0 || !c.Mode.has(Uneven) {
		return append(calls, transfer)
	}
	if c.Mode.has(Sparse) {
		return calls
	}
	transfer.Send = ccl.Buffer{}
	transfer.Recv = ccl.Buffer{}
	return append(calls, transfer)
}

// release gives back all that the issuer holds. The graphs go first, since they use the rest.
func (in *issuer) release() error {
	var failures []error
	for _, graph := range in.graphs {
		failures = append(failures, in.extras.Graphs.Destroy(graph))
	}
	for _, preMul := range in.preMuls {
		failures = append(failures, in.extras.PreMuls.Destroy(preMul))
	}
	for _, stream := range in.newStreams {
		failures = append(failures, in.device.DestroyStream(stream))
	}
	return errors.Join(failures...)
}

// put stores a value in a map, which it makes if it is nil.
func put[T any](byIndex *map[int]T, index int, value T) {
	if *byIndex == nil {
		*byIndex = map[int]T{}
	}
	(*byIndex)[index] = value
}
