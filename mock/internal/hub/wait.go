package hub

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// wait is a request that is answered when a task is done.
type wait struct {
	task       *task
	what, site string
	finish     func() reply
	// forming is set where the task is the start-up of a communicator.
	forming *comm
	session *session
}

func (s *session) await(w *wait, r Request) reply {
	if w.task.done() {
		return w.finish()
	}
	w.session, w.site, s.waiting = s, r.Site, w
	w.task.waits = append(w.task.waits, w)
	if c := s.client; r.Args[1] != 0 {
		c.blocked = w
		if c.isAwaited() {
			s.hub.breakDeadlock(w.task)
		}
	}
	return reply{err: errWaiting}
}

func (w *wait) resume() {
	s := w.session
	s.stopWaiting()
	result := w.finish()
	_ = s.hub.found(result.err)
	s.wake(result)
}

func (s *session) stopWaiting() {
	if w := s.waiting; w != nil {
		w.task.waits = slices.DeleteFunc(w.task.waits, func(other *wait) bool { return other == w })
		if s.client.blocked == w {
			s.client.blocked = nil
		}
		s.waiting = nil
	}
}

// cancel answers the session's wait with what it was waiting for.
func (s *session) cancel() {
	if s.waiting != nil && s.hub.settleDisputes() {
		s.hub.advance()
	}
	if w := s.waiting; w != nil {
		s.stopWaiting()
		s.wake(reply{err: ccl.Errorf(ccl.ErrTimeout, "%s", w.explain())})
	}
}

func (w *wait) explain() string {
	if w.forming != nil {
		return fmt.Sprintf("%s never joined the communicator", formatRanks(w.forming.absent()...))
	}
	if stuck := firstUnmatched(w.task, map[*task]bool{}); stuck != nil {
		return fmt.Sprintf("%s never matched call %d on group %q: %s", stuck.match.absentNames(), stuck.match.key.index+1, stuck.member.comm.name, stuck)
	}
	return "its calls have not completed"
}

// firstUnmatched returns a call that the task depends on, and that some rank has yet to match.
func firstUnmatched(t *task, seen map[*task]bool) *call {
	if seen[t] {
		return nil
	}
	seen[t] = true
	blockers := slices.Clone(t.before)
	for _, c := range t.calls {
		if !t.started || c.match == nil {
			continue
		}
		if c.match.arrived < len(c.match.calls) {
			return c
		}
		for _, other := range c.match.calls {
			blockers = append(blockers, other.task.before...)
		}
	}
	for _, blocker := range blockers {
		if stuck := firstUnmatched(blocker, seen); stuck != nil {
			return stuck
		}
	}
	return nil
}
