package model

import (
	"slices"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// captured is a request that a node makes again at each launch. It is never changed.
type captured struct {
	request wire.Request
	site    string
	// memory is what it allocates, if it is a stream-ordered allocation.
	memory *graphMemory
	// The rest is for a group of calls. numbers has [call.graph] for each that is on a communicator, and not empty.
	numbers []int
	members []*member
	// registrations are those that its buffers lay in, on which NCCL's captured work relies.
	registrations []uint64
}

// capturedEvent is what an event stands for that was recorded in a capturing stream.
type capturedEvent struct {
	capture  *capture
	frontier []*node
	site     string
}

var (
	mergedCaptures  = cudaMistake(wire.ErrCaptureMerge, "two captures merge in")
	isolatedCapture = cudaMistake(wire.ErrCaptureIsolation, "uncaptured event in")
)

// recordRequest takes a request for a capturing stream, and refuses one for a default stream that a capture blocks.
func (conn *connection) recordRequest(r *request) Reply {
	c := conn.client
	switch request := r.Request.(type) {
	case wire.Enqueue:
		return c.recordGroup(request)
	case wire.AsyncError:
		c.seeCapturedLaunch(request.Comm)
		return unhandled
	case wire.AwaitLaunch:
		c.seeCapturedLaunch(request.Comm)
		return unhandled
	case wire.RecordEvent:
		return c.recordRecording(request, r.Site)
	case wire.WaitEvent:
		return c.recordWait(request, r.Site)
	case wire.Fill:
		return c.recordOn(request.Stream, wire.NodeFill, r.Envelope)
	case wire.LaunchKernel:
		return c.recordOn(request.Stream, wire.NodeKernel, r.Envelope)
	case wire.EnqueueHostCall:
		return c.recordHostCall(request, r.Envelope)
	case wire.StagedCopy:
		return c.recordOn(request.Stream, wire.NodeCopy, r.Envelope)
	case wire.Prefetch:
		return c.recordOn(request.Stream, wire.NodeEmpty, r.Envelope)
	case wire.AllocAsync:
		return conn.recordAlloc(request, r.Site)
	case wire.FreeAsync:
		return c.recordFree(request, r.Site)
	default:
		return unhandled
	}
}

// onStream returns a request that was captured, for another stream and as made at another site.
func onStream(request wire.Request, handle uint64, siteOf func(string) string) wire.Request {
	switch moved := request.(type) {
	case wire.Enqueue:
		moved.MayBlock = false
		moved.Calls = slices.Clone(moved.Calls)
		for i := range moved.Calls {
			moved.Calls[i].Stream = handle
			moved.Calls[i].Site = siteOf(moved.Calls[i].Site)
		}
		return moved
	case wire.RecordEvent:
		return wire.RecordEvent{Event: moved.Event, Stream: handle}
	case wire.WaitEvent:
		return wire.WaitEvent{Event: moved.Event, Stream: handle}
	case wire.Fill:
		moved.Stream = handle
		return moved
	case wire.LaunchKernel:
		moved.Stream = handle
		return moved
	case wire.EnqueueHostCall:
		moved.Stream = handle
		return moved
	case wire.StagedCopy:
		moved.Stream = handle
		return moved
	case wire.Prefetch:
		moved.Stream = handle
		return moved
	case wire.FreeAsync:
		moved.Stream = handle
		return moved
	default:
		return request
	}
}

// capturingStream returns the stream if it is in a capture that can record. Otherwise it returns nil, and the request's reply.
func (c *client) capturingStream(handle uint64, act action) (*stream, Reply) {
	s, ok := c.objects[handle].(*stream)
	if !ok {
		return nil, unhandled
	}
	c.subject = s.device
	if err := s.checkNotBlocked(act); err != nil {
		return nil, replyWith(err)
	}
	switch {
	case s.capture == nil:
		return nil, unhandled
	case s.capture.invalidation != nil:
		return nil, replyWith(s.capture.invalidation)
	default:
		return s, Reply{}
	}
}

// recordOn makes a node of the request, if its stream is capturing.
func (c *client) recordOn(handle uint64, kind wire.NodeKind, envelope wire.Envelope) Reply {
	s, reply := c.capturingStream(handle, action{name: nodeNames[kind], site: envelope.Site})
	if s != nil {
		appendNode([]*stream{s}, kind, captured{request: envelope.Request, site: envelope.Site})
	}
	return reply
}

// appendNode adds a node after what the streams have, which are of one capture and one GPU.
func appendNode(streams []*stream, kind wire.NodeKind, work captured) {
	n := &node{nodeWork: nodeWork{kind: kind, site: work.site, device: streams[0].device, requests: []captured{work}}}
	for _, s := range streams {
		n.before = withNew(n.before, s.frontier)
		s.frontier = []*node{n}
	}
	capturing := streams[0].capture
	for _, m := range work.members {
		if last := capturing.lastCalls[m]; last != nil {
			n.before = withNew(n.before, []*node{last})
		}
		capturing.lastCalls[m] = n
	}
	capturing.graph.add(n)
}

// joinRows moves the requests of the later rows into the first one's node.
func (c *client) joinRows(request wire.JoinRows) error {
	s, ok := c.objects[request.Stream].(*stream)
	if !ok || s.capture == nil || len(s.frontier) != 1 {
		return wire.ErrBadRequest
	}
	first := s.frontier[0]
	var later []*node
	for len(later)+1 < request.Rows {
		if first.graph == nil || len(first.before) != 1 || first.before[0].kind != first.kind {
			return wire.ErrBadRequest
		}
		later = append(later, first)
		first = first.before[0]
	}
	first.requests = slices.Clone(first.requests)
	for _, n := range slices.Backward(later) {
		first.requests = append(first.requests, n.requests...)
		n.dispose()
	}
	g := s.capture.graph
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return n.graph == nil })
	s.frontier = []*node{first}
	return nil
}

func (c *client) recordHostCall(request wire.EnqueueHostCall, envelope wire.Envelope) Reply {
	if request.Call.Kind == wire.HostCopy {
		return c.recordOn(request.Stream, wire.NodeCopy, envelope)
	}
	if s, ok := c.objects[request.Stream].(*stream); ok && request.Call.Kind == wire.HostCallback && s.capture != nil {
		c.subject = s.device
		return replyWith(s.checkNotCapturing(action{name: "stream callback", site: envelope.Site}))
	}
	return c.recordOn(request.Stream, wire.NodeHost, envelope)
}

func (c *client) recordRecording(request wire.RecordEvent, site string) Reply {
	s, reply := c.capturingStream(request.Stream, action{name: "record", site: site})
	if s == nil {
		return reply
	}
	e, _, err := c.checkRecord(request, site)
	switch {
	case err != nil:
		return replyWith(err)
	case request.External:
		appendNode([]*stream{s}, wire.NodeRecordEvent, captured{request: request, site: site})
		e.captured = nil
	default:
		e.captured = &capturedEvent{capture: s.capture, frontier: s.frontier, site: site}
	}
	return Reply{}
}

// recordWait is where a capture forks and joins.
func (c *client) recordWait(request wire.WaitEvent, site string) Reply {
	act := action{name: "wait for an event", site: site}
	e, s, err := c.findEventAndStream(request.Event, request.Stream, act)
	if err != nil {
		return replyWith(err)
	}
	if request.External {
		return c.recordOn(s.handle, wire.NodeWaitEvent, wire.Envelope{Request: request, Site: site})
	}
	if e.captured != nil && !e.captured.capture.hasEnded {
		return replyWith(s.waitInCapture(e.captured, act))
	}
	capturing, reply := c.capturingStream(s.handle, act)
	if capturing == nil || e.captured == nil && e.latest.marker == nil {
		return reply
	}
	return replyWith(s.capture.spoil(isolatedCapture, act,
		"the stream is in the capture begun%s, and the event was recorded outside that", at(s.capture.site)))
}

func (s *stream) waitInCapture(e *capturedEvent, act action) error {
	switch {
	case e.capture.invalidation != nil:
		return e.capture.invalidation
	case s.kind == wire.StreamDefault:
		return e.capture.spoil(implicitInCapture, act, "the legacy default stream cannot be drawn into the capture begun%s", at(e.capture.site))
	case s.capture == nil:
		e.capture.include(s)
	case s.capture != e.capture:
		e.capture.invalidate(act)
		return s.capture.spoil(mergedCaptures, act, "the stream is in the capture begun%s, and the event in another, begun%s",
			at(s.capture.site), at(e.capture.site))
	}
	s.frontier = withNew(s.frontier, slices.DeleteFunc(slices.Clone(e.frontier), func(n *node) bool { return n.graph == nil }))
	return nil
}
