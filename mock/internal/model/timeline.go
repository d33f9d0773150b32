package model

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/schedule"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// History returns the timeline's spans, whose sites are not expanded, and how many earlier ones were dropped.
// There are none without [Config.Timeline].
func (m *Model) History() (spans []schedule.Span, dropped int) {
	if m.timeline == nil {
		return nil, 0
	}
	return m.timeline.Spans()
}

// addSpan records that the current request has ended. It leaves out polls that find nothing, which would crowd out the rest.
func (conn *connection) addSpan(err error) {
	m, current := conn.model, conn.current
	if m.timeline == nil || current.Request.Title() == "" || errors.Is(err, wire.ErrNotReady) {
		return
	}
	span := schedule.Span{Name: current.Request.Title(), Site: current.Site, Start: conn.began, End: m.now, Err: err}
	switch request := current.Request.(type) {
	case wire.Fill:
		span.Name = "enqueue " + describeFill(request.Size)
	case wire.Enqueue:
		span.Name = fmt.Sprintf("enqueue a group of %d", len(request.Calls))
		if len(request.Calls) == 1 {
			span.Name = "enqueue " + request.Calls[0].ToCCL().String()
		}
		if len(request.Calls) > 0 {
			span.Site = request.Calls[0].Site
		}
	}
	m.timeline.Add(conn.thread, span)
}

// addSpan records that a call has ended, if it is on a stream. One that never started has no length.
func (c *call) addSpan(err error) {
	m := c.client().model
	if m.timeline == nil || c.stream == nil {
		return
	}
	span := schedule.Span{Name: c.describe().Text, Site: c.site, Start: m.now, End: m.now, Err: err}
	if c.operation.started {
		span.Start = c.operation.began
	}
	if c.match != nil {
		span.Match = c.match.String()
	}
	m.timeline.Add(c.stream, span)
}

func (c *client) lane() schedule.Lane { return schedule.Lane{ID: c.pid, Name: c.name()} }

// Lanes implements [schedule.Owner].
func (t *thread) Lanes() (process, track schedule.Lane) {
	track = schedule.Lane{ID: t.id, Name: "host thread"}
	if len(t.joined) > 0 {
		track.Name = finding.Name(t.client.ranksOf(t.joined)) + ": " + track.Name
	}
	return t.client.lane(), track
}

// firstStreamLane is past the highest id that Linux gives a thread.
const firstStreamLane = 1 << 23

// Lanes implements [schedule.Owner].
func (s *stream) Lanes() (process, track schedule.Lane) {
	owner := s.device.location.String()
	if s.device.rank != noRank {
		owner = ranklist.Format(s.device.rank) + " on " + owner
	}
	name := "stream" + at(s.site)
	if s.isLane {
		name = "branch of a graph"
	} else if s.isImplicit() {
		name = "default stream"
	}
	return s.device.client.lane(), schedule.Lane{ID: firstStreamLane + int(s.handle), Name: owner + ": " + name}
}
