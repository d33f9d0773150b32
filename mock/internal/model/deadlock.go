package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// A call completes only if every rank's part does, so any cycle of waits is a deadlock. A match waits for a rank in one of
// two ways: the rank's call is queued behind other operations, or it has not been made and the rank is blocked.
//
// Matches are numbered as they open. While each waits only for older ones there can be no cycle, so ranks that issue their
// calls in one order never pay for a search. Whatever could let a match wait for a newer one counts as an inversion.

// noteOrder records that the operation has a call in the match, and counts an inversion if it is queued behind a newer match.
func (m *match) noteOrder(op *operation) {
	op.newest = max(op.newest, m.serial)
	if op.newestBefore >= m.serial && !m.inverted {
		m.inverted = true
		m.comm.model.inversions++
	}
}

// block notes that the client can make no call until the wait ends. That can
// close a cycle only if another rank's call needs one from it, so most syncs need no search.
func (c *client) block(w *wait) {
	c.blocked = w
	w.inverted = slices.ContainsFunc(c.members, func(m *member) bool { return m.owed > 0 })
	if w.inverted {
		c.model.inversions++
		c.model.breakDeadlock(w.operation)
	}
}

// unblock undoes block, if that was called for the wait.
func (c *client) unblock(w *wait) {
	if c.blocked == w {
		c.blocked = nil
	}
	if w.inverted {
		c.model.inversions--
	}
}

// breakDeadlock fails the communicators of each cycle that can be reached from the operations. One wait may close several.
func (m *Model) breakDeadlock(from ...*operation) {
	for m.inversions > 0 {
		cycle := m.findCycle(from...)
		if cycle == nil {
			return
		}
		// A mismatch is the better explanation, and may be the cause.
		if !m.reportMismatches() {
			m.failCycle(cycle)
		}
	}
}

func (m *Model) failCycle(cycle []hop) {
	err := cycle[0].call.member.comm.record(describeCycle(cycle))
	for _, step := range cycle {
		step.call.member.comm.fail(err)
	}
}

// hop is one step of a cycle: a call, and the member that it waits for.
type hop struct {
	call    *call
	waitsOn *member
	// queued is that member's matching call, or nil if it is blocked before making it.
	queued *call
}

func (h hop) String() string {
	var why string
	if h.queued != nil {
		why = fmt.Sprintf("whose %s is queued behind other calls", h.queued)
	} else {
		why = fmt.Sprintf("which is blocked in a %s", h.waitsOn.client().blocked.action)
	}
	waiter := h.call.member
	return fmt.Sprintf("%s  %s on group %q waits for %s, %s", waiter.name(), h.call, waiter.comm.name, h.waitsOn.name(), why)
}

// cycleSearch is a depth-first search of what waits for what. Each of its methods returns the first cycle that it finds, or nil.
type cycleSearch struct {
	id   int
	path []hop
	// size counts the operations that it has gone through.
	size int
}

// searchMark is what the last search that came to an operation or a match has left there.
type searchMark struct {
	id int
	// isOpen is set while that is being explored, and depth is the length of the path on entry.
	isOpen bool
	depth  int
}

func (m *Model) findCycle(from ...*operation) []hop {
	m.searches++
	search := cycleSearch{id: m.searches}
	cycle := search.visitOperations(from)
	m.putOff.lastSize = search.size
	return cycle
}

func (s *cycleSearch) visitOperation(op *operation) []hop {
	if op.isDone() {
		return nil
	}
	if op.search.id == s.id {
		return s.cycleThrough(op.search)
	}
	s.size++
	op.search = searchMark{id: s.id, isOpen: true, depth: len(s.path)}
	defer func() { op.search.isOpen = false }()
	if cycle := s.visitOperations(op.before); cycle != nil {
		return cycle
	}
	for _, c := range op.calls {
		if c.match == nil {
			continue
		}
		if cycle := s.visitMatchOf(c); cycle != nil {
			return cycle
		}
	}
	return nil
}

func (s *cycleSearch) visitOperations(operations []*operation) []hop {
	for _, op := range operations {
		if cycle := s.visitOperation(op); cycle != nil {
			return cycle
		}
	}
	return nil
}

func (s *cycleSearch) visitMatchOf(waiter *call) []hop {
	m := waiter.match
	if m.search.id == s.id {
		return s.cycleThrough(m.search)
	}
	m.search = searchMark{id: s.id, isOpen: true, depth: len(s.path)}
	defer func() { m.search.isOpen = false }()
	for slot, c := range m.calls {
		needed := m.memberAt(slot)
		if m.hasLost(needed) {
			continue // the loss is the better explanation
		}
		var blockers []*operation
		if c != nil {
			blockers = c.operation.before
		} else if blocked := needed.client().blocked; blocked != nil {
			blockers = []*operation{blocked.operation}
		}
		s.path = append(s.path, hop{call: waiter, waitsOn: needed, queued: c})
		if cycle := s.visitOperations(blockers); cycle != nil {
			return cycle
		}
		s.path = s.path[:len(s.path)-1]
	}
	return nil
}

// cycleThrough is for a node that has been seen before. That closes a cycle only if it is still being explored.
func (s *cycleSearch) cycleThrough(mark searchMark) []hop {
	if mark.isOpen {
		return s.path[mark.depth:]
	}
	return nil
}

// maxHops is how much of a cycle a finding lists.
const maxHops = 6

// sendsFirstAdvice follows a cycle that has only a framework's sends.
const sendsFirstAdvice = "\n  Hardware often gets by while the tensors are small, and hangs once they are not. " +
	"Have one rank receive first, or use batch_isend_irecv"

// describeCycle returns the finding. It starts from the lowest rank, so that it does not depend on who came last.
func describeCycle(cycle []hop) error {
	lowest := 0
	var ranks []int
	for i, step := range cycle {
		ranks = append(ranks, step.call.member.label, step.waitsOn.label)
		if step.call.member.label < cycle[lowest].call.member.label {
			lowest = i
		}
	}
	var lines strings.Builder
	for i, step := range slices.Concat(cycle[lowest:], cycle[:lowest]) {
		if i == maxHops {
			fmt.Fprintf(&lines, "\n  and %d more calls close the cycle", len(cycle)-i)
			break
		}
		fmt.Fprintf(&lines, "\n  %s", step)
	}
	if !slices.ContainsFunc(cycle, func(step hop) bool { return step.call.words == nil || step.call.Kind != ccl.Send }) {
		lines.WriteString(sendsFirstAdvice)
	}
	err := ccl.Errorf(ccl.ErrDeadlock, "deadlock: none of these calls can complete%s", &lines)
	return finding.Among(err, ranks, nil).Titled("deadlock in " + cycle[lowest].call.brief())
}
