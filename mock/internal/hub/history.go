package hub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// MaxSpans is how many a hub keeps: the latest, since a mistake comes at the end.
const MaxSpans = 200_000

// Span is a request of a thread's, or a call's time on its stream.
type Span struct {
	Process, Track Lane
	Name, Site     string
	// Match says which call of which communicator it was, if any.
	Match      string
	Start, End time.Time
	Err        error
}

// Lane is a process, or a thread or stream of one.
type Lane struct {
	ID   int
	Name string
}

// entry leaves its lanes unnamed, since ranks become known later.
type entry struct {
	Span
	thread *thread
	stream *stream
}

type history struct {
	entries []entry
	total   int
}

// Record has the hub keep a history. Call it before any client comes.
func (h *Hub) Record() { h.history = &history{} }

func (h *history) add(e entry) {
	if e.End = time.Now(); len(h.entries) < MaxSpans {
		h.entries = append(h.entries, e)
	} else {
		h.entries[h.total%MaxSpans] = e
	}
	h.total++
}

var opNames = map[Op]string{
	OpReport: "refused call", OpAlloc: "alloc", OpFree: "free", OpWrite: "copy from host", OpRead: "copy to host", OpReset: "reset device",
	OpNewStream: "create stream", OpSync: "sync stream", OpSyncDevice: "sync device", OpDestroyStream: "destroy stream",
	OpNewEvent: "create event", OpRecord: "record event", OpWaitEvent: "wait for event", OpSyncEvent: "sync event", OpDestroyEvent: "destroy event",
	OpNewID: "get unique id", OpConnect: "connect", OpSplit: "split", OpAwaitComm: "await communicator",
	OpFinalize: "finalize", OpDestroy: "destroy communicator", OpAbort: "abort", OpEnqueue: "enqueue",
	OpRegister: "register", OpRegisterWindow: "register window", OpDeregister: "deregister",
}

// recordRequest leaves out polls that find nothing, which would crowd out the rest.
func (s *session) recordRequest(err error) {
	r := &s.request
	if s.hub.history == nil || s.thread == nil || opNames[r.Op] == "" || errors.Is(err, errNotReady) {
		return
	}
	span := Span{Name: opNames[r.Op], Site: r.Site, Start: s.began, Err: err}
	switch {
	case r.Op == OpConnect && err == nil:
		s.thread.joined[s.client.seat(ccl.Location(r.Args[3]))] = true
	case r.Op == OpReport:
		span.Site = ""
	case len(r.Calls) == 1:
		span.Name, span.Site = "enqueue "+r.Calls[0].text(), r.Calls[0].Site
	case len(r.Calls) > 1:
		span.Name, span.Site = fmt.Sprintf("enqueue a group of %d", len(r.Calls)), r.Calls[0].Site
	}
	s.hub.history.add(entry{Span: span, thread: s.thread})
}

// record gives a call that never started no length.
func (c *call) record(err error) {
	if history := c.stream.seat.client.hub.history; history != nil {
		span := Span{Name: c.describe().Text, Site: c.Site, Start: cmp.Or(c.task.began, time.Now()), Err: err}
		if c.match != nil {
			span.Match = c.match.String()
		}
		history.add(entry{Span: span, stream: c.stream})
	}
}

// History returns the spans in the order of their starts, the longer first, and how many earlier ones were dropped.
func (h *Hub) History() (spans []Span, dropped int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	processes, streams, threads := map[*client]Lane{}, map[*stream]Lane{}, map[*thread]string{}
	for _, e := range h.history.entries {
		var c *client
		if s := e.stream; s == nil {
			if threads[e.thread] == "" {
				threads[e.thread] = e.thread.title()
			}
			c, e.Track = e.thread.client, Lane{e.thread.ID, threads[e.thread]}
		} else {
			if _, named := streams[s]; !named {
				const pastThreadIDs = 1 << 23
				streams[s] = Lane{pastThreadIDs + len(streams), s.title()}
			}
			c, e.Track = s.seat.client, streams[s]
		}
		if _, named := processes[c]; !named {
			processes[c] = Lane{c.pid, c.name()}
		}
		e.Process = processes[c]
		spans = append(spans, e.Span)
	}
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End)) })
	return spans, h.history.total - len(spans)
}

func (t *thread) title() string {
	if len(t.joined) == 0 {
		return "host thread"
	}
	return nameOf(t.client.ranksOf(t.joined)) + ": host thread"
}

func (s *stream) title() string {
	owner, kind := s.seat.location.String(), "stream"+at(s.site)
	if s.seat.rank >= 0 {
		owner = formatRanks(s.seat.rank) + " on " + owner
	}
	if s.resource().What == "" {
		kind = "default stream"
	}
	return owner + ": " + kind
}
