package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// event is a CUDA event. One that has never been recorded has happened already.
type event struct {
	location ccl.Location
	site     string
	// marker is the operation that its latest recording put in a stream, and point is just after that. It is nil before the first.
	marker *operation
	point  point
}

func (e *event) resource() trace.Resource         { return trace.Resource{What: "event", Site: e.site} }
func (e *event) context(c *client) *deviceContext { return c.contexts[e.location] }

func (c *client) newEvent(request wire.NewEvent, site string) uint64 {
	return c.add(&event{location: request.GPU, site: site})
}

func (c *client) findEventAndStream(eventHandle, streamHandle uint64, act action) (*event, *stream, error) {
	e, err := find[*event](c, eventHandle, "event", act)
	if err != nil {
		return nil, nil, err
	}
	s, err := find[*stream](c, streamHandle, "stream", act)
	return e, s, err
}

func (c *client) recordEvent(request wire.RecordEvent, site string) error {
	e, s, err := c.findEventAndStream(request.Event, request.Stream, action{name: "record", site: site})
	if err != nil {
		return err
	}
	e.marker = s.pushMarker(nil)
	e.point = s.end()
	return nil
}

func (c *client) waitEvent(request wire.WaitEvent, site string) error {
	e, s, err := c.findEventAndStream(request.Event, request.Stream, action{name: "wait for an event", site: site})
	if err != nil {
		return err
	}
	s.pushMarker(e.marker)
	s.orderAfter(e.point)
	return nil
}

// syncEvent answers with the event's time, and with any failure of its stream, which a sync of that will report again.
func (conn *connection) syncEvent(request wire.SyncEvent, site string) Reply {
	act := action{name: "sync", site: site}
	e, err := find[*event](conn.client, request.Event, "event", act)
	if err != nil || e.marker == nil {
		return replyWith(err)
	}
	recorded := *e // it may be recorded again during the wait
	finish := func() Reply {
		recorded.point.markSynced()
		reply := replyWith(recorded.point.stream.err)
		sinceStart := recorded.marker.ended.Sub(conn.model.start)
		reply.Result.EventTime = sinceStart.Nanoseconds() + 1 // 0 would mean that it was never recorded
		return reply
	}
	return conn.await(recorded.marker, request.Mode, wait{action: act, finish: finish})
}
