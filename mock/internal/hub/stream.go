package hub

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

type stream struct {
	seat *seat
	kind StreamKind
	site string
	last *task
	// Tasks are numbered from 1. The host has seen those up to synced complete.
	issued, synced int
	// after holds, for other streams, the last task that this one runs after. It is never changed, only replaced.
	after clock
	// err is the first failure that a sync has yet to report.
	err error
}

type clock map[*stream]int

func (s *stream) resource() trace.Resource {
	if s.isImplicit() {
		return trace.Resource{}
	}
	return trace.Resource{What: "stream", Site: s.site}
}

func (s *stream) isImplicit() bool { return s.kind == DefaultStream || s.kind == ThreadStream }

// follows reports whether whatever is enqueued on s now runs after the call.
func (s *stream) follows(c *call) bool {
	sees := func(s *stream) bool { return s == c.stream || s.after[c.stream] >= c.position }
	return sees(s) || slices.ContainsFunc(s.implied(), sees)
}

// implied lists the streams that a new task on s runs after, by CUDA's rule for the default stream.
func (s *stream) implied() []*stream {
	var streams []*stream
	if s.kind == IndependentStream {
		return nil
	}
	for other := range s.seat.client.unsynced {
		if other.seat == s.seat && other.kind != IndependentStream && (other.kind == DefaultStream) != (s.kind == DefaultStream) {
			streams = append(streams, other)
		}
	}
	return streams
}

// runAfter orders s behind everything in other.
func (s *stream) runAfter(other clock) {
	merged := clock{}
	for _, c := range [...]clock{s.after, other} {
		for earlier, position := range c {
			if earlier != s && position > earlier.synced {
				merged[earlier] = max(merged[earlier], position)
			}
		}
	}
	s.after = merged
}

// now is everything that has happened by the end of the stream's last task.
func (s *stream) now() clock {
	now := clock{s: s.issued}
	maps.Copy(now, s.after)
	return now
}

// settle records that the host has seen the tasks complete.
func (c clock) settle() {
	for s, position := range c {
		if s.synced = max(s.synced, position); s.synced == s.issued {
			delete(s.seat.client.unsynced, s)
		}
	}
}

// task is one entry of a stream, or of several when a group spans them.
type task struct {
	calls []*call
	// before is what must finish first; it is emptied when the task starts.
	before []*task
	next   []*task
	// pending counts unfinished calls, plus one until the task starts.
	pending int
	// held is set once a seeded [order] has been given the task to start.
	started, held bool
	waits         []*wait
	// polled is when a client first asked whether it was done. Only a hub with a history notes when it began.
	polled, began, ended time.Time
	search               int
	// newest is the highest serial of a match that it waits for, and newestBefore that of one it is queued behind.
	newest, newestBefore uint64
}

func newTask() *task { return &task{pending: 1} }

func (t *task) done() bool { return t == nil || t.pending == 0 }

func (t *task) follow(earlier *task) {
	if !earlier.done() && earlier != t && !slices.Contains(t.before, earlier) {
		t.before = append(t.before, earlier)
		earlier.next = append(earlier.next, t)
		t.newest, t.newestBefore = max(t.newest, earlier.newest), max(t.newestBefore, earlier.newest)
	}
}

// push puts the task at the end of the stream, unless it is there already.
func (s *stream) push(t *task) {
	if s.last != t {
		for _, other := range s.implied() {
			t.follow(other.last)
			s.runAfter(other.now())
		}
		t.follow(s.last)
		s.last = t
		s.issued++
		s.seat.client.unsynced[s] = true
	}
}

// submit starts the task if nothing comes before it.
func (h *Hub) submit(t *task) {
	if len(t.before) == 0 {
		h.runnable = append(h.runnable, t)
	}
}

// advance runs whatever can run.
func (h *Hub) advance() {
	for len(h.runnable) > 0 {
		t := h.runnable[0]
		h.runnable = h.runnable[1:]
		// A failure may have released it before its own submit.
		if !t.started && !t.held && !h.holdBack(t) {
			h.start(t)
		}
	}
}

func (h *Hub) start(t *task) {
	if t.started = true; h.history != nil {
		t.began = time.Now()
	}
	for _, c := range t.calls {
		c.start()
	}
	h.step(t)
}

// step finishes one pending part of the task.
func (h *Hub) step(t *task) {
	if t.pending--; t.pending > 0 {
		return
	}
	t.ended = time.Now()
	for _, later := range t.next {
		later.before = slices.DeleteFunc(later.before, func(earlier *task) bool { return earlier == t })
		h.submit(later)
	}
	waits := t.waits
	t.calls, t.next, t.waits = nil, nil, nil
	for _, w := range waits {
		w.resume()
	}
}

func (c *client) newStream(location ccl.Location, kind StreamKind, site string) uint64 {
	return c.add(&stream{seat: c.seat(location), kind: kind, site: site})
}

// mark adds a task that does nothing but wait for the stream so far, and for the other tasks.
func (s *stream) mark(others ...*task) *task {
	t := newTask()
	for _, other := range others {
		t.follow(other)
	}
	s.push(t)
	s.seat.client.hub.submit(t)
	return t
}

func (s *session) sync(r Request) reply {
	target, err := find[*stream](s.client, uint64(r.Args[0]), "stream", verb("sync"), r.Site)
	if err != nil {
		return reply{err: err}
	}
	if target.kind == DefaultStream {
		return s.syncAll(append(target.implied(), target), r)
	}
	return s.syncAll([]*stream{target}, r)
}

func (s *session) syncDevice(r Request) reply {
	var streams []*stream
	for other := range s.client.unsynced {
		if other.seat.location == ccl.Location(r.Args[0]) {
			streams = append(streams, other)
		}
	}
	return s.syncAll(streams, r)
}

func (s *session) syncAll(streams []*stream, r Request) reply {
	reached, pending := clock{}, []*task{}
	for _, target := range streams {
		for other, position := range target.now() {
			reached[other] = max(reached[other], position)
		}
		if !target.last.done() {
			pending = append(pending, target.last)
		}
	}
	w := &wait{what: "sync", finish: func() (result reply) {
		reached.settle()
		for _, target := range streams {
			result.err, target.err = cmp.Or(result.err, target.err), nil
		}
		return result
	}}
	if len(pending) == 1 || len(pending) > 1 && r.Args[1] == Poll {
		w.task = pending[0]
	} else if len(pending) > 1 {
		w.task = newTask()
		for _, t := range pending {
			w.task.follow(t)
		}
	}
	return s.await(w, r)
}
