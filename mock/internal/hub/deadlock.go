package hub

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// A call completes only if every rank's part does, so any cycle of waits is a
// deadlock. A match waits for a rank in one of two ways: the rank's call is
// queued behind other work, or it has not been made and the rank is blocked.
//
// Matches are numbered as they open. While each waits only for older ones there can be
// no cycle, so ranks that issue their calls in one order never pay for a search.

// hop is one step of a cycle: a call, and the rank that it waits for.
type hop struct {
	call *call
	on   *member
	// queued is that rank's matching call, or nil if it is blocked before making it.
	queued *call
}

func (h hop) String() string {
	why := ""
	if h.queued != nil {
		why = fmt.Sprintf("whose %s is queued behind other calls", h.queued)
	} else {
		blocked := h.on.seat.client.blocked
		why = fmt.Sprintf("which is blocked in a %s%s", blocked.what, at(blocked.site))
	}
	return fmt.Sprintf("%s  %s on group %q waits for %s, %s", h.call.member.name(), h.call, h.call.member.comm.name, h.on.name(), why)
}

type search struct {
	id   int
	path []hop
	// entered holds, for each task and match being explored, the length of the path on entry.
	entered map[any]int
}

// breakDeadlock fails the communicators of a cycle that can be reached from the task, if there is one.
func (h *Hub) breakDeadlock(from *task) {
	if h.inversions == 0 {
		return
	}
	h.searches++
	s := search{id: h.searches, entered: map[any]int{}}
	cycle := s.task(from)
	if cycle == nil {
		return
	}
	// A disagreement is the better explanation, and may be the cause.
	if h.settleDisputes() {
		h.breakDeadlock(from)
		return
	}
	err := h.found(describeCycle(cycle))
	for _, step := range cycle {
		step.call.member.comm.fail(err)
	}
}

func (s *search) task(t *task) []hop {
	if t.done() {
		return nil
	}
	if t.search == s.id {
		return s.cycleThrough(t)
	}
	t.search, s.entered[t] = s.id, len(s.path)
	defer delete(s.entered, t)
	if cycle := s.tasks(t.before); cycle != nil {
		return cycle
	}
	for _, c := range t.calls {
		if c.match != nil {
			if cycle := s.match(c); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

func (s *search) tasks(tasks []*task) []hop {
	for _, t := range tasks {
		if cycle := s.task(t); cycle != nil {
			return cycle
		}
	}
	return nil
}

func (s *search) match(via *call) []hop {
	m := via.match
	if m.search == s.id {
		return s.cycleThrough(m)
	}
	m.search, s.entered[m] = s.id, len(s.path)
	defer delete(s.entered, m)
	for slot, c := range m.calls {
		on := m.member(slot)
		var blockers []*task
		if c != nil {
			blockers = c.task.before
		} else if blocked := on.seat.client.blocked; blocked != nil {
			blockers = []*task{blocked.task}
		}
		s.path = append(s.path, hop{call: via, on: on, queued: c})
		if cycle := s.tasks(blockers); cycle != nil {
			return cycle
		}
		s.path = s.path[:len(s.path)-1]
	}
	return nil
}

func (s *search) cycleThrough(node any) []hop {
	if start, onPath := s.entered[node]; onPath {
		return s.path[start:]
	}
	return nil
}

const maxHops = 6

// describeCycle starts from the lowest rank, so that the message does not depend on who came last.
func describeCycle(cycle []hop) error {
	first := 0
	var ranks []int
	for i, step := range cycle {
		ranks = append(ranks, step.call.member.label, step.on.label)
		if step.call.member.label < cycle[first].call.member.label {
			first = i
		}
	}
	var text strings.Builder
	for i, step := range slices.Concat(cycle[first:], cycle[:first]) {
		if i == maxHops {
			fmt.Fprintf(&text, "\n  and %d more calls close the cycle", len(cycle)-i)
			break
		}
		fmt.Fprintf(&text, "\n  %s", step)
	}
	return finding.Among(ccl.Errorf(ccl.ErrDeadlock, "deadlock: none of these calls can complete%s", &text), ranks, nil)
}

// isAwaited reports whether another rank's call needs one from this client.
// Only then can its blocking close a cycle, so most syncs need no search.
func (c *client) isAwaited() bool {
	for m := range c.members {
		if m.owed > 0 {
			return true
		}
	}
	return false
}
