package hub

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// errHang is a timeout that the hub itself has called.
var errHang = wire.ErrHang

// expire fails the communicator that holds the wait up, and reports whether there was one.
func (h *Hub) expire(w *wait) bool {
	if h.settleDisputes() {
		return true
	}
	stuck := w.explain()
	if stuck.comm != nil {
		stuck.fail(errHang, fmt.Sprintf("a %s%s waited for %s", w.what, at(w.site), h.Timeout))
	}
	return stuck.comm != nil
}

// holdup is why a wait has not ended. The communicator is nil if no rank is missing from any.
type holdup struct {
	why    string
	comm   *comm
	absent []int
	// unmatched is the call that they are missing from, unless the communicator is still forming.
	unmatched *call
}

// fail blames the absent ranks, but not one that is itself waiting for others. The first of those has its call shown.
func (stuck holdup) fail(kind error, what string) {
	ranks, waits, aside := stuck.absent, map[int]bool{}, ""
	if c := stuck.unmatched; c != nil {
		ranks = append(slices.Clone(ranks), c.member.label)
		for slot, arrived := range c.match.calls {
			if m := c.match.member(slot); arrived == nil {
				w, behind := m.seat.heldUp()
				if waits[m.label] = w != nil; w != nil && aside == "" {
					aside = fmt.Sprintf("\n  %s is blocked in a %s%s, behind its %s on group %q", m.name(), w.what, at(w.site), behind, behind.member.comm.name)
				}
			}
		}
	}
	atFault := slices.DeleteFunc(slices.Clone(stuck.absent), func(rank int) bool { return waits[rank] })
	stuck.comm.fail(stuck.comm.hub.found(finding.Among(ccl.Errorf(kind, "%s: %s%s", what, stuck.why, aside), ranks, atFault)))
}

// heldUp returns a wait for a call of the seat's that other ranks have yet to match, if there is one.
func (s *seat) heldUp() (*wait, *call) {
	for _, id := range slices.Sorted(maps.Keys(s.client.threads)) {
		if w := s.client.threads[id].waiting; w != nil {
			if c := firstUnmatched(w.task, map[*task]bool{}); c != nil && c.member.seat == s {
				return w, c
			}
		}
	}
	return nil, nil
}

func (w *wait) explain() holdup {
	if w.forming != nil {
		absent := w.forming.absent()
		return holdup{fmt.Sprintf("%s never joined the communicator", formatRanks(absent...)), w.forming, absent, nil}
	}
	if stuck := firstUnmatched(w.task, map[*task]bool{}); stuck != nil {
		absent := stuck.match.absent()
		return holdup{fmt.Sprintf("%s never matched %s: %s", formatRanks(absent...), stuck.match, stuck), stuck.member.comm, absent, stuck}
	}
	return holdup{why: "its calls have not completed"}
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
