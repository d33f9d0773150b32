package hub

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// wait is a request that is answered when a task is done.
type wait struct {
	task       *task
	what, site string
	finish     func() reply
	// forming is set where the task is the start-up of a communicator.
	forming *comm
	// inverted is set if an open match needed the client when it blocked.
	inverted bool
	session  *session
	timer    *time.Timer
}

func (s *session) await(w *wait, r Request) reply {
	if w.task.done() {
		return w.finish()
	}
	h := s.hub
	// The harness times its own ranks, and gives them longer while a communicator is being set up.
	isTimed := h.Timeout > 0 && !s.client.supervised
	if w.site = r.Site; r.Args[1] == Poll {
		if w.task.polled.IsZero() {
			w.task.polled = time.Now()
		} else if isTimed && time.Since(w.task.polled) > h.Timeout {
			h.expire(w)
		}
		return reply{err: errNotReady}
	}
	if isTimed {
		w.timer = time.AfterFunc(h.Timeout, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			// One wait may be behind the calls of several communicators.
			for s.waiting == w && h.expire(w) {
				h.advance()
			}
		})
	}
	w.session, s.waiting, s.thread.waiting = s, w, w
	w.task.waits = append(w.task.waits, w)
	if c := s.client; r.Args[1] == BlockAlone {
		c.blocked = w
		if w.inverted = c.isAwaited(); w.inverted {
			h.inversions++
			h.breakDeadlock(w.task)
		}
	}
	return reply{err: errWaiting}
}

func (w *wait) resume() {
	s := w.session
	s.stopWaiting()
	result := w.finish()
	s.end(result.err)
	s.wake(result)
}

func (s *session) stopWaiting() {
	if w := s.waiting; w != nil {
		w.task.waits = slices.DeleteFunc(w.task.waits, func(other *wait) bool { return other == w })
		if s.client.blocked == w {
			s.client.blocked = nil
		}
		if w.inverted {
			s.hub.inversions--
		}
		if w.timer != nil {
			w.timer.Stop()
		}
		s.waiting, s.thread.waiting = nil, nil
	}
}

// cancel answers the session's wait with what it was waiting for.
func (s *session) cancel() {
	if s.waiting != nil && s.hub.settleDisputes() {
		s.hub.advance()
	}
	if w := s.waiting; w != nil {
		s.stopWaiting()
		s.wake(reply{err: ccl.Errorf(ccl.ErrTimeout, "%s", w.explain().why)})
	}
}
