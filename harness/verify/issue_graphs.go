package verify

import (
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// graphRounds is how many times a batch with a graph is made, each time on new data. Some faults spare the first replay or two.
const graphRounds = 3

// leadingGraph returns the first call, which is captured, and those after it that are captured on the same communicator.
func (in *issuer) leadingGraph(calls []*placedCall) []*placedCall {
	comm := calls[0].commKeyOn(in.world.Size)
	end := slices.IndexFunc(calls, func(c *placedCall) bool { return !c.Mode.has(InGraph) || c.commKeyOn(in.world.Size) != comm })
	if end < 0 {
		return calls
	}
	return calls[:end]
}

// launchGraph launches the graph of the calls on the stream of the first. It captures them if this is the first time.
func (in *issuer) launchGraph(batch *placedBatch, calls []*placedCall) error {
	first := calls[0]
	if first.isAbsent {
		return nil
	}
	graph, isCaptured := in.graphs[first.index]
	if !isCaptured {
		var err error
		graph, err = in.extras.Graphs.Capture(in.stream(captureStream), func() error { return in.record(batch, calls) })
		if err != nil {
			return err
		}
		put(&in.graphs, first.index, graph)
	}
	stream, err := in.useStream(first)
	if err != nil {
		return err
	}
	return in.extras.Graphs.Launch(in.rank.Context(), graph, stream)
}

// record enqueues the calls on the capturing stream. A group that names another stream than the first does is forked to one.
func (in *issuer) record(batch *placedBatch, calls []*placedCall) error {
	for rest := calls; len(rest) > 0; {
		group := leadingGroup(rest)
		on := in.stream(captureStream)
		if group[0].Stream != calls[0].Stream && in.extras.Events != nil {
			on = in.stream(forkStream)
		}
		if err := in.recordGroup(batch, group, on); err != nil {
			return err
		}
		rest = rest[len(group):]
	}
	return nil
}

// recordGroup captures a group on the stream, which it forks from the capturing one and joins again, as PyTorch does.
func (in *issuer) recordGroup(batch *placedBatch, group []*placedCall, on ccl.Stream) error {
	origin := in.stream(captureStream)
	if err := in.follow(on, origin); err != nil {
		return err
	}
	if err := in.enqueue(batch, group, func(*placedCall) (ccl.Stream, error) { return on, nil }); err != nil {
		return err
	}
	return in.follow(origin, on)
}

// follow holds a stream's later calls back until the leader's so far are over.
func (in *issuer) follow(stream, leader ccl.Stream) error {
	if stream == leader {
		return nil
	}
	event, err := in.extras.Events.Record(leader)
	if err != nil {
		return err
	}
	waitErr := in.extras.Events.Wait(stream, event)
	destroyErr := in.extras.Events.Destroy(event)
	return errors.Join(waitErr, destroyErr)
}

// isRepeatable reports whether the batch gives the same results if it is issued twice with no new data between.
func (b *placedBatch) isRepeatable() bool {
	return !slices.ContainsFunc(b.calls, func(c *placedCall) bool { return c.isInPlace() || c.isChained || c.overwritesInput })
}
