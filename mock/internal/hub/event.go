package hub

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// event is a point in a stream. One that has never been recorded has happened already.
type event struct {
	site     string
	location ccl.Location
	stream   *stream
	task     *task
	reached  clock
}

func (e *event) resource() trace.Resource { return trace.Resource{What: "event", Site: e.site} }

// useEvent records the event in a stream, or has a stream wait for it.
func (c *client) useEvent(r Request) error {
	what := verb("record")
	if r.Op == OpWaitEvent {
		what = "wait for an event"
	}
	e, err := find[*event](c, uint64(r.Args[0]), "event", what, r.Site)
	if err != nil {
		return err
	}
	s, err := find[*stream](c, uint64(r.Args[1]), "stream", what, r.Site)
	if err != nil {
		return err
	}
	if r.Op == OpWaitEvent {
		s.mark(e.task)
		s.runAfter(e.reached)
	} else {
		e.stream, e.task = s, s.mark()
		e.reached = s.now()
	}
	return nil
}

// epoch makes event times small, and follows the monotonic clock.
var epoch = time.Now()

func (s *session) syncEvent(r Request) reply {
	found, err := find[*event](s.client, uint64(r.Args[0]), "event", verb("sync"), r.Site)
	if err != nil || found.task == nil {
		return reply{err: err}
	}
	e := *found // it may be recorded again meanwhile
	return s.await(&wait{task: e.task, what: "sync", finish: func() reply {
		e.reached.settle()
		return reply{values: Values{int64(e.task.ended.Sub(epoch))}, err: e.stream.err}
	}}, r)
}
