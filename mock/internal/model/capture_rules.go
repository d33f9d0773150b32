package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// This file has what CUDA forbids while a capture is under way. Each such call invalidates the captures that forbid it.

var (
	illegalInCapture  = cudaMistake(wire.ErrCaptureUnsupported, "a capture forbids")
	implicitInCapture = cudaMistake(wire.ErrCaptureImplicit, "a capture forbids the default stream in")
	capturedEventUse  = cudaMistake(wire.ErrCapturedEvent, "captured event in")
)

// checkBesideCapture returns a finding if the request, which no capture would record, may not be made now.
func (conn *connection) checkBesideCapture(r *request) error {
	c := conn.client
	switch request := r.Request.(type) {
	case wire.SyncStream:
		return conn.checkStreamSync(request, action{name: syncName(request.Mode), site: r.Site})
	case wire.SyncDevice:
		if request.Explicit {
			return c.checkDeviceSync(request.GPU, action{name: "sync of the device", site: r.Site})
		}
	case wire.SyncEvent:
		if e, ok := c.objects[request.Event].(*event); ok && e.captured == nil {
			return conn.checkUnsafeCall(action{name: syncName(request.Mode) + " of an event", site: r.Site})
		}
	case wire.Alloc:
		if request.Kind == wire.MemoryAllocated {
			return conn.checkUnsafeCall(action{name: "alloc", site: r.Site})
		}
	case wire.Free:
		if request.Kind == wire.MemoryAllocated {
			return conn.checkUnsafeCall(action{name: "free", site: r.Site})
		}
	}
	return nil
}

func syncName(mode wire.Mode) string {
	if mode == wire.ModePoll {
		return "query"
	}
	return "sync"
}

func (conn *connection) checkStreamSync(request wire.SyncStream, act action) error {
	c := conn.client
	s, ok := c.objects[request.Stream].(*stream)
	if !ok {
		return nil
	}
	if s.capture != nil && !request.Explicit && s.kind != wire.StreamOfThread {
		s.capture.invalidate(act)
		return c.reportUnsupported(wire.ReportUnsupported{GPU: s.device.location, Feature: "the capture of this call"}, act.site)
	}
	if err := s.checkNotCapturing(act); err != nil || !request.Explicit {
		return err
	}
	return conn.checkUnsafeCall(act)
}

// checkNotCapturing is for an action on the stream that cannot be captured.
func (s *stream) checkNotCapturing(act action) error {
	switch capturing := s.capture; {
	case capturing == nil:
		return s.checkNotBlocked(act)
	case capturing.invalidation != nil:
		return capturing.invalidation
	default:
		return capturing.spoil(illegalInCapture, act, "the stream is in the capture begun%s", at(capturing.site))
	}
}

// checkNotBlocked returns a finding for any use of a default stream that would have to wait for a capturing stream.
func (s *stream) checkNotBlocked(act action) error {
	return s.device.client.spoilAll(s.capturesThatBlock(), implicitInCapture, act,
		"the legacy default stream would wait for a blocking stream that is in the capture begun%s")
}

// capturesThatBlock returns, for a default stream, the captures that have a blocking stream of its GPU.
func (s *stream) capturesThatBlock() []*capture {
	if s.kind != wire.StreamDefault {
		return nil
	}
	return s.device.client.capturesWith(func(other *stream) bool { return other.device == s.device && other.kind != wire.StreamIndependent })
}

func (c *client) capturesWith(isWanted func(*stream) bool) []*capture {
	var found []*capture
	for _, capturing := range c.captures.active {
		if !capturing.isDraft && slices.ContainsFunc(capturing.streams, isWanted) {
			found = append(found, capturing)
		}
	}
	return found
}

func (c *client) checkDeviceSync(gpu ccl.Location, act action) error {
	c.subject = c.contexts[gpu]
	onGPU := c.capturesWith(func(s *stream) bool { return s.device.location == gpu })
	return c.spoilAll(onGPU, illegalInCapture, act, "one of its streams is in the capture begun%s")
}

// checkUnsafeCall is for the calls of cudaThreadExchangeStreamCaptureMode's comment, which a launch of the graph would not repeat.
func (conn *connection) checkUnsafeCall(act action) error {
	c := conn.client
	mode := c.captures.modes[conn.thread]
	var own, others []*capture
	for _, capturing := range c.captures.active {
		switch {
		case mode == wire.CaptureRelaxed || capturing.mode == wire.CaptureRelaxed:
		case capturing.thread == conn.thread:
			own = append(own, capturing)
		case mode == wire.CaptureGlobal && capturing.mode == wire.CaptureGlobal:
			others = append(others, capturing)
		}
	}
	if len(own) > 0 {
		c.subject = own[0].origin.device
		return c.spoilAll(append(own, others...), illegalInCapture, act, "this thread is in the capture begun%s, whose mode is not relaxed")
	}
	return c.spoilAll(others, illegalInCapture, act, "another thread is in the capture begun%s, whose mode is global")
}

// spoilAll invalidates the captures, if there are any, and returns the finding. The format takes where the first began.
func (c *client) spoilAll(spoilt []*capture, what mistake, act action, format string) error {
	if len(spoilt) == 0 {
		return nil
	}
	for _, capturing := range spoilt {
		capturing.invalidate(act)
	}
	return c.refusal(what, act, format, at(spoilt[0].site))
}

// checkUncaptured returns a finding if the event stands for nodes of a graph, and so for nothing that has been or will be done.
func (c *client) checkUncaptured(e *event, act action) error {
	if e.captured == nil || c.captures.isReplaying {
		return nil
	}
	return e.captured.capture.spoil(capturedEventUse, act, "the event was last recorded in a capture%s", commaAt(e.captured.site))
}
