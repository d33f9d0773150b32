package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// event is a CUDA event. One that has never been recorded has happened already.
type event struct {
	location                  ccl.Location
	site                      string
	isUntimed, isInterprocess bool
	// isOpened is set for one that stands for another client's, whose latest recording it shares.
	isOpened, isExported bool
	latest               *recording
	// captured is set if it was last recorded in a capturing stream, where it stands for no work but for nodes.
	captured *capturedEvent
}

// recording is a place in a stream at which something has been noted. The zero recording is before everything.
type recording struct {
	// marker is an operation that was put in the stream, and point is just after that.
	marker *operation
	point  point
}

// record notes what is in the stream now.
func (s *stream) record() recording {
	marker := s.pushMarker(nil)
	return recording{marker: marker, point: s.end()}
}

// waitFor makes the stream's later operations run after the recording.
func (s *stream) waitFor(earlier recording) {
	s.pushMarker(earlier.marker)
	s.orderAfter(earlier.point)
}

func (e *event) resource() trace.Resource         { return trace.Resource{What: "event", Site: e.site} }
func (e *event) context(c *client) *deviceContext { return c.contexts[e.location] }

// cudaMistake returns a mistake for which CUDA has a result of its own: one of the kinds of package wire.
func cudaMistake(kind error, title string) mistake {
	return mistake{kind: ccl.Errorf(kind, "%w", ccl.ErrMisuse), title: title}
}

var (
	unfitEvent   = cudaMistake(wire.ErrBadHandle, "unfit event in")
	openOwnEvent = cudaMistake(wire.ErrBadContext, "own event in")
)

func (c *client) newEvent(request wire.NewEvent, site string) uint64 {
	return c.add(&event{location: request.GPU, site: site, isUntimed: request.Untimed, isInterprocess: request.Interprocess, latest: &recording{}})
}

func (c *client) findEventAndStream(eventHandle, streamHandle uint64, act action) (*event, *stream, error) {
	e, err := find[*event](c, eventHandle, "event", act)
	if err != nil {
		return nil, nil, err
	}
	s, err := find[*stream](c, streamHandle, "stream", act)
	return e, s, err
}

// checkRecord returns the event and the stream, if the one may be recorded in the other.
func (c *client) checkRecord(request wire.RecordEvent, site string) (*event, *stream, error) {
	act := action{name: "record", site: site}
	e, s, err := c.findEventAndStream(request.Event, request.Stream, act)
	if err != nil {
		return nil, nil, err
	}
	if e.location != s.device.location && !e.isOpened {
		return nil, nil, c.refusal(unfitEvent, act, "the stream is on %s and the event on %s", s.device.location, e.location)
	}
	return e, s, nil
}

func (c *client) recordEvent(request wire.RecordEvent, site string) error {
	e, s, err := c.checkRecord(request, site)
	if err != nil {
		return err
	}
	if request.External {
		return c.refusal(notCapturing, action{name: "record", site: site}, "its flag is for a capture, and the stream is in none")
	}
	*e.latest = s.record()
	e.captured = nil
	return nil
}

func (c *client) waitEvent(request wire.WaitEvent, site string) error {
	act := action{name: "wait for an event", site: site}
	e, s, err := c.findEventAndStream(request.Event, request.Stream, act)
	if err != nil {
		return err
	}
	if request.External {
		return c.refusal(notCapturing, act, "its flag is for a capture, and the stream is in none")
	}
	if err := c.checkUncaptured(e, act); err != nil {
		return err
	}
	s.waitFor(*e.latest)
	return nil
}

// syncEvent answers with the event's time, and with any failure of its stream, which a sync of that will report again.
func (conn *connection) syncEvent(request wire.SyncEvent, site string) Reply {
	act := action{name: "sync", site: site}
	e, err := find[*event](conn.client, request.Event, "event", act)
	if err != nil {
		return replyWith(err)
	}
	if err := conn.client.checkUncaptured(e, act); err != nil || e.latest.marker == nil {
		return replyWith(err)
	}
	recorded := *e.latest // it may be recorded again during the wait
	finish := func() Reply {
		recorded.point.markSynced()
		reply := replyWith(recorded.point.stream.err)
		sinceStart := recorded.marker.ended.Sub(conn.model.start)
		reply.Result.EventTime = sinceStart.Nanoseconds() + 1 // 0 would mean that it was never recorded
		return reply
	}
	return conn.await(recorded.marker, request.Mode, wait{action: act, finish: finish})
}

// timeEvents counts as a sync of both events if it succeeds, since the host then knows that they have happened.
func (c *client) timeEvents(request wire.TimeEvents, site string) Reply {
	act := action{name: "timing of two events", site: site}
	from, err := c.findTimedEvent(request.From, act)
	if err != nil {
		return replyWith(err)
	}
	to, err := c.findTimedEvent(request.To, act)
	if err != nil {
		return replyWith(err)
	}
	if from.location != to.location {
		return replyWith(c.refusal(unfitEvent, act, "one is on %s and the other on %s", from.location, to.location))
	}
	if !from.latest.marker.isDone() || !to.latest.marker.isDone() {
		return replyWith(wire.ErrNotReady)
	}
	from.latest.point.markSynced()
	to.latest.point.markSynced()
	reply := replyWith(graverFailure(from.latest.point.stream.err, to.latest.point.stream.err))
	reply.Result.Number = to.latest.marker.ended.Sub(from.latest.marker.ended).Nanoseconds()
	return reply
}

func (c *client) findTimedEvent(handle uint64, act action) (*event, error) {
	e, err := find[*event](c, handle, "event", act)
	switch {
	case err != nil:
		return nil, err
	case e.isUntimed:
		return nil, c.refusal(unfitEvent, act, "the event created%s has its timing disabled", at(e.site))
	case e.captured != nil:
		return nil, c.checkUncaptured(e, act)
	case e.latest.marker == nil:
		return nil, c.refusal(unfitEvent, act, "the event created%s was never recorded", at(e.site))
	}
	return e, nil
}

func (c *client) exportEvent(request wire.ExportEvent, site string) error {
	act := action{name: "export", site: site}
	e, err := find[*event](c, request.Event, "event", act)
	if err != nil {
		return err
	}
	if !e.isInterprocess {
		return c.refusal(unfitEvent, act, "the event created%s lacks the flag for other processes", at(e.site))
	}
	e.isExported = true
	return nil
}

func (c *client) openEvent(request wire.OpenEvent, site string) (uint64, error) {
	act := action{name: "open an event", site: site}
	for _, owner := range c.model.clients {
		e, ok := owner.objects[request.Event].(*event)
		if !ok || !e.isExported || owner.host != c.host {
			continue
		}
		if owner == c {
			return 0, c.refusal(openOwnEvent, act, "the event created%s is this process's own", at(e.site))
		}
		return c.add(&event{location: request.GPU, site: site, isUntimed: true, isOpened: true, latest: e.latest}), nil
	}
	return 0, c.misuse(unknownHandle, act, "no process has exported it, or it has been destroyed")
}
