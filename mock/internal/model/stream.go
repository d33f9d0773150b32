package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// stream is a queue of operations, which are numbered from 1.
type stream struct {
	device *deviceContext
	handle uint64
	kind   wire.StreamKind
	site   string
	// priority changes nothing, and is only told back.
	priority int

	last *operation
	// issued is the number of the last operation. The host has seen those up to synced complete.
	issued, synced int
	// after is what the stream's next operation runs after, on other streams. It is never changed, only replaced.
	after vectorClock
	// err is the failure that a sync has yet to report: see [stream.noteFailure].
	err error

	// capture is set while the stream records in place of running. Its next node then comes after those of frontier.
	capture  *capture
	frontier []*node
	// lanes run the branches of the graphs that are launched in the stream. launches holds the ends of the latest of those.
	lanes    []*stream
	launches []*operation
	isLane   bool
	// isOfFramework is [wire.NewStream.IsOfFramework].
	isOfFramework bool
}

// vectorClock holds, for each of some streams, the number of an operation. It stands for that one and all before it.
type vectorClock map[*stream]int

// point is a place in a stream, and everything that has happened by then. The zero point is before everything.
type point struct {
	stream   *stream
	position int
	after    vectorClock
}

func (c *client) newStream(request wire.NewStream, site string) uint64 {
	s := &stream{device: c.contextOn(request.GPU), kind: request.Kind, site: site, priority: request.Priority, isOfFramework: request.IsOfFramework}
	s.handle = c.add(s)
	return s.handle
}

func (c *client) destroyStream(request wire.DestroyStream, site string) error {
	s, err := find[*stream](c, request.Stream, "stream", action{name: "destroy", site: site})
	if err != nil {
		return err
	}
	s.retire()
	c.release(request.Stream, "destroyed", site)
	return nil
}

// retire lets go of what a stream holds as its handle ends. A capture that began on it can then never be ended.
func (s *stream) retire() {
	for _, lane := range s.lanes {
		s.device.client.forget(lane.handle)
	}
	if s.capture != nil && s.capture.origin == s {
		s.capture.abandon()
	}
}

func (c *client) describeStream(request wire.DescribeStream, site string) Reply {
	s, err := find[*stream](c, request.Stream, "stream", action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	info := wire.StreamInfo{GPU: s.device.location, Kind: s.kind, Priority: s.priority}
	return resultReply(wire.Result{Stream: info})
}

func (c *client) setStreamPriority(request wire.SetStreamPriority, site string) error {
	s, err := find[*stream](c, request.Stream, "stream", action{name: "change of priority", site: site})
	if err != nil {
		return err
	}
	s.priority = request.Priority
	return nil
}

// noteFailure keeps the error, which may be nil, for the next sync, unless the stream has a graver one.
func (s *stream) noteFailure(err error) { s.err = graverFailure(s.err, err) }

// graverFailure returns the first of two errors that is not nil, but any other before an abort, which CUDA does not report.
func graverFailure(first, second error) error {
	if first == nil || second != nil && isAbort(first) && !isAbort(second) {
		return second
	}
	return first
}

func isAbort(err error) bool { return wire.StatusOf(err) == wire.StatusAborted }

func (s *stream) resource() trace.Resource {
	if s.isImplicit() {
		return trace.Resource{}
	}
	return trace.Resource{What: "stream", Site: s.site}
}

func (s *stream) context(*client) *deviceContext { return s.device }

// isImplicit reports whether this is a default stream, a lane or a framework's, which the program neither creates nor destroys.
func (s *stream) isImplicit() bool {
	return s.kind == wire.StreamDefault || s.kind == wire.StreamOfThread || s.isLane || s.isOfFramework
}

// end returns the point after the stream's last operation.
func (s *stream) end() point { return point{stream: s, position: s.issued, after: s.after} }

// runsAfter reports whether whatever is enqueued on the stream now runs after the call.
func (s *stream) runsAfter(earlier *call) bool {
	isAfter := func(s *stream) bool { return s == earlier.stream || s.after[earlier.stream] >= earlier.position }
	return isAfter(s) || slices.ContainsFunc(s.implicitPeers(), isAfter)
}

// implicitPeers lists the unsynced streams that a new operation on this one runs after, by CUDA's rule for the default
// stream: that waits for every blocking stream of its GPU, and they for it.
func (s *stream) implicitPeers() []*stream {
	if s.kind == wire.StreamIndependent {
		return nil
	}
	var peers []*stream
	for _, other := range s.device.client.unsynced {
		justOneIsDefault := (other.kind == wire.StreamDefault) != (s.kind == wire.StreamDefault)
		if other.device == s.device && other.kind != wire.StreamIndependent && justOneIsDefault {
			peers = append(peers, other)
		}
	}
	return peers
}

// orderAfter notes that the stream's later operations run after the point. What the host has synced is left out.
func (s *stream) orderAfter(p point) {
	merged := vectorClock{}
	add := func(other *stream, position int) {
		if other != nil && other != s && position > other.synced {
			merged[other] = max(merged[other], position)
		}
	}
	add(p.stream, p.position)
	for _, clock := range [...]vectorClock{s.after, p.after} {
		for other, position := range clock {
			add(other, position)
		}
	}
	s.after = merged
}

// markSynced records that the host has seen everything up to the point complete.
func (p point) markSynced() {
	p.stream.markSynced(p.position)
	for other, position := range p.after {
		other.markSynced(position)
	}
}

func (s *stream) markSynced(position int) {
	if position <= s.synced {
		return
	}
	s.synced = position
	if s.synced == s.issued {
		c := s.device.client
		c.unsynced = without(c.unsynced, s)
	}
}

// push puts the operation at the end of the stream, unless it is there already.
func (s *stream) push(op *operation) {
	if s.last == op {
		return
	}
	for _, peer := range s.implicitPeers() {
		op.follow(peer.last)
		s.orderAfter(peer.end())
	}
	op.follow(s.last)
	if s.synced == s.issued {
		c := s.device.client
		c.unsynced = append(c.unsynced, s)
	}
	s.last = op
	s.issued++
}

// pushMarker adds an operation that does nothing but wait for the stream so far, and for the other operation if there is one.
func (s *stream) pushMarker(other *operation) *operation {
	marker := newOperation()
	marker.follow(other)
	s.push(marker)
	s.device.client.model.submit(marker)
	return marker
}
