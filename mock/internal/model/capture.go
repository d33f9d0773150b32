package model

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// captures is what a client is capturing into graphs, or launching from one, and the thread that makes its host calls.
type captures struct {
	// active holds those that have begun and not ended.
	active []*capture
	// modes holds those of the threads that are not in the global mode.
	modes map[*thread]wire.CaptureMode
	// counts has, for each communicator with a captured call, how many there have been on each channel.
	counts map[*member]map[capturedChannel]int
	// finalizes and aborts are those that wait for a graph to be destroyed.
	finalizes map[*member]polledFinalize
	aborts    []*blockedAbort
	// memory holds, by their handles, the buffers that graphs allocate.
	memory map[uint64]*graphMemory
	// ending holds the stream-ordered buffers whose addresses the library has yet to give up.
	ending []endingBuffer
	// isReplaying is set while a graph is being launched. graphOf then gives [call.graph] for each call on a communicator, in order.
	isReplaying bool
	graphOf     func(*call) int
	// replay counts that graph's launches, from 1.
	replay int
	host   hostThread
}

// capture records the requests of some streams as the nodes of a graph.
type capture struct {
	id    uint64
	graph *graph
	// ownsGraph is set unless the program has given the graph.
	ownsGraph bool
	site      string
	mode      wire.CaptureMode
	thread    *thread
	// test is the one that began it.
	test string
	// streams are the origin, on which it began and must end, and those that events have drawn in.
	origin  *stream
	streams []*stream
	// lastCalls holds the node of each member's latest call, after which NCCL puts its next, whatever their streams.
	lastCalls map[*member]*node
	// inProgress holds the calls of groups that have returned ncclInProgress, until the program has polled.
	inProgress []*call
	// isDraft is set for one that holds the work of a single node, and of which the program knows nothing.
	isDraft bool
	// invalidation is nil until a mistake has spoilt the capture. It is then the error for all later work, and no further mistake.
	invalidation error
	hasEnded     bool
}

// handleCapture sees each request first, and takes those that a capture records, or that a capture or a host function forbids.
func (conn *connection) handleCapture(r *request) Reply {
	state := &conn.client.captures
	if state.isReplaying {
		return conn.client.handleGraphMemory(r)
	}
	if conn.isInHostCall() {
		return conn.handleInHostCall(r)
	}
	if len(state.counts) > 0 {
		if reply := conn.handleCommEnd(r); !isUnhandled(reply) {
			return reply
		}
	}
	if len(state.active) == 0 {
		return conn.client.handleGraphMemory(r)
	}
	if err := conn.checkBesideCapture(r); err != nil {
		return replyWith(err)
	}
	if reply := conn.recordRequest(r); !isUnhandled(reply) {
		return reply
	}
	return conn.client.handleGraphMemory(r)
}

func isUnhandled(reply Reply) bool {
	return reply.Err == errUnhandled //nolint:errorlint // it is never wrapped
}

var (
	notCapturing     = cudaMistake(wire.ErrIllegalState, "no capture for")
	alreadyCapturing = cudaMistake(wire.ErrIllegalState, "a second capture in")
	unmatchedCapture = cudaMistake(wire.ErrCaptureUnmatched, "wrong stream in")
	captureElsewhere = cudaMistake(wire.ErrCaptureWrongThread, "wrong thread in")
	unjoinedCapture  = cudaMistake(wire.ErrCaptureUnjoined, "unjoined stream in")
)

func (conn *connection) beginCapture(request wire.BeginCapture, site string) error {
	c := conn.client
	act := action{name: "start of a capture", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	switch {
	case err != nil:
		return err
	case s.kind == wire.StreamDefault:
		return c.refusal(illegalInCapture, act, "the legacy default stream cannot be captured")
	case s.capture != nil:
		return c.refusal(alreadyCapturing, act, "the stream is already in the capture begun%s", at(s.capture.site))
	}
	if request.Graph == 0 {
		begun := conn.startCapture(s, conn.newGraph(s.device, site), request.Mode, site)
		begun.ownsGraph = true
		begun.graph.publish()
		return nil
	}
	g, err := find[*graph](c, request.Graph, "graph", act)
	if err != nil {
		return err
	}
	s.frontier, err = g.findNodes(request.After, act)
	if err != nil {
		return err
	}
	conn.startCapture(s, g, request.Mode, site)
	return nil
}

func (conn *connection) startCapture(s *stream, g *graph, mode wire.CaptureMode, site string) *capture {
	begun := &capture{id: conn.model.newHandle(), graph: g, site: site, mode: mode, thread: conn.thread, origin: s, lastCalls: map[*member]*node{}}
	begun.test = conn.client.tests.current
	begun.include(s)
	g.isUnfinished = true
	state := &conn.client.captures
	state.active = append(state.active, begun)
	return begun
}

func (capturing *capture) include(s *stream) {
	s.capture = capturing
	capturing.streams = append(capturing.streams, s)
}

func (conn *connection) endCapture(request wire.EndCapture, site string) Reply {
	c := conn.client
	act := action{name: "end of a capture", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	if err != nil {
		return replyWith(err)
	}
	ending := s.capture
	switch {
	case ending == nil:
		return replyWith(c.refusal(notCapturing, act, "the stream is not capturing"))
	case ending.origin != s:
		return replyWith(ending.spoil(unmatchedCapture, act, "the stream has only been drawn into the capture begun%s, on another", at(ending.site)))
	case ending.mode != wire.CaptureRelaxed && ending.thread != conn.thread:
		err = ending.spoil(captureElsewhere, act, "another thread began the capture%s, and not in the relaxed mode", at(ending.site))
	case ending.invalidation != nil:
		err = ending.invalidation
	case request.DropsGraph && ending.ownsGraph:
		err = c.misuse(invalidArgument, act, "the pointer for the graph is NULL")
	default:
		err = cmp.Or(ending.checkLaunched(act), ending.checkJoined(act))
	}
	reply := replyWith(err)
	reply.Result.Capture.ID = ending.id
	if err != nil {
		ending.discard()
		return reply
	}
	ending.stop()
	reply.Result.Handle = ending.graph.handle
	return reply
}

// checkJoined returns a finding if one of the streams has work that the origin does not wait for.
func (capturing *capture) checkJoined(act action) error {
	joined := ancestry(capturing.origin.frontier)
	for _, s := range capturing.streams {
		if i := slices.IndexFunc(s.frontier, func(n *node) bool { return !joined[n] }); i >= 0 {
			return s.device.client.refusal(unjoinedCapture, act,
				"the stream does not wait for the %s on another stream of the capture: record an event there, and wait for it", s.frontier[i])
		}
	}
	return nil
}

// stop lets the streams run what they are given again.
func (capturing *capture) stop() {
	for _, s := range capturing.streams {
		s.capture, s.frontier = nil, nil
	}
	capturing.hasEnded = true
	state := &capturing.origin.device.client.captures
	state.active = without(state.active, capturing)
	capturing.graph.isUnfinished = slices.ContainsFunc(state.active, func(other *capture) bool { return other.graph == capturing.graph })
	if !capturing.graph.isUnfinished {
		capturing.graph.hideMemory()
	}
}

// discard stops the capture, and destroys a graph that the program was yet to be given.
func (capturing *capture) discard() {
	capturing.stop()
	if capturing.ownsGraph {
		g := capturing.graph
		g.dispose()
		g.device.client.release(g.handle, "discarded with its capture, begun", capturing.site)
	}
}

// abandon stops a capture whose origin is being destroyed. Its graph is left to be named as a leak.
func (capturing *capture) abandon() {
	capturing.stop()
	if capturing.ownsGraph {
		capturing.graph.isUnfinished = true
	}
}

var captureLeftOpen = mistake{kind: ccl.ErrMisuse, title: "no end for the"}

// endCapturesOf discards those that a test has left open, which would refuse the calls of every later test.
// Each is a finding, unless a mistake may have cut the test short.
func (c *client) endCapturesOf(test string) {
	isExcused := c.model.findings.hasErred[test]
	for _, open := range slices.Clone(c.captures.active) {
		if test == "" || open.test != test || open.isDraft {
			continue
		}
		if !isExcused {
			c.subject = open.origin.device
			act := action{name: "start of a capture", site: open.site}
			_ = c.model.recordAgainst([]*client{c}, test, c.misuse(captureLeftOpen, act, "the test ended with the capture still open"))
			c.subject = nil
		}
		open.discard()
	}
}

// spoil returns the finding, and invalidates the capture.
func (capturing *capture) spoil(what mistake, act action, format string, args ...any) error {
	capturing.invalidate(act)
	return capturing.origin.device.client.refusal(what, act, format, args...)
}

func (capturing *capture) invalidate(cause action) {
	if capturing.invalidation == nil {
		capturing.invalidation = ccl.Errorf(wire.ErrCaptureInvalidated, "the capture begun%s was invalidated by the %s", at(capturing.site), cause)
	}
}
