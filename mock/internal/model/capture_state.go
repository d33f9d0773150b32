package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// describeCapture fails for the default stream beside a capture, as CUDA does. That is an answer, and no mistake.
func (c *client) describeCapture(request wire.DescribeCapture, site string) Reply {
	s, err := find[*stream](c, request.Stream, "stream", action{name: "query", site: site})
	switch {
	case err != nil:
		return replyWith(err)
	case len(s.capturesThatBlock()) > 0:
		return replyWith(ccl.Errorf(wire.ErrCaptureImplicit, "the default stream cannot be used while a blocking stream is capturing"))
	case s.capture == nil:
		return Reply{}
	case s.capture.invalidation != nil:
		return resultReply(wire.Result{Capture: wire.CaptureInfo{State: wire.CaptureInvalidated}})
	default:
		return resultReply(wire.Result{Capture: wire.CaptureInfo{State: wire.CaptureActive, ID: s.capture.id, Graph: s.capture.graph.handle}})
	}
}

func (c *client) changeFrontier(request wire.ChangeFrontier, site string) error {
	act := action{name: "update of a capture's dependencies", site: site}
	s, err := find[*stream](c, request.Stream, "stream", act)
	switch {
	case err != nil:
		return err
	case s.capture == nil:
		return c.refusal(notCapturing, act, "the stream is not capturing")
	case s.capture.invalidation != nil:
		return s.capture.invalidation
	}
	nodes, err := s.capture.graph.findNodes(request.Nodes, act)
	if err != nil {
		return err
	}
	if request.Replace {
		s.frontier = nil
	}
	s.frontier = withNew(s.frontier, nodes)
	return nil
}

// exchangeCaptureMode returns the mode that the thread was in.
func (conn *connection) exchangeCaptureMode(mode wire.CaptureMode) wire.CaptureMode {
	state := &conn.client.captures
	before := state.modes[conn.thread]
	delete(state.modes, conn.thread)
	if mode == wire.CaptureGlobal {
		return before
	}
	if state.modes == nil {
		state.modes = map[*thread]wire.CaptureMode{}
	}
	state.modes[conn.thread] = mode
	return before
}
