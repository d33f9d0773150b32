package model

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// holdup is why a wait has not ended.
type holdup struct {
	// why is as in "rank 1 never joined the communicator".
	why string
	// comm is the communicator from which the absent ranks are missing. It is nil if no rank is missing from any.
	comm   *comm
	absent []int
	// unmatched is the call that they are missing from, unless the communicator is still forming.
	unmatched *call
	// lost is set if a member has been lost to that call.
	lost *member
}

func (w *wait) holdup() holdup {
	if w.forming != nil {
		absent := w.forming.absentRanks()
		why := fmt.Sprintf("%s never joined the %s", ranklist.Format(absent...), w.forming.anyMember().noun())
		return holdup{why: why, comm: w.forming, absent: absent}
	}
	stuck := w.firstUnmatched()
	if stuck == nil {
		return holdup{why: "its calls have not completed, though no rank is missing from them"}
	}
	return holdupOf(stuck)
}

// holdupOf explains a call that some rank has yet to match, or has been lost to.
func holdupOf(stuck *call) holdup {
	if lost := stuck.match.lostMember(); lost != nil {
		why := fmt.Sprintf("%s, so %s can never complete: %s", lost.describeLoss(), stuck.match, stuck)
		return holdup{why: why, comm: stuck.member.comm, absent: []int{lost.label}, unmatched: stuck, lost: lost}
	}
	absent := stuck.match.absentRanks()
	why := fmt.Sprintf("%s never matched %s: %s", ranklist.Format(absent...), stuck.match, stuck)
	return holdup{why: why, comm: stuck.member.comm, absent: absent, unmatched: stuck}
}

// firstUnmatched returns a call that the wait depends on, and that some rank has yet to match, or nil.
func (w *wait) firstUnmatched() *call { return firstUnmatched(w.operation, map[*operation]bool{}) }

func firstUnmatched(op *operation, seen map[*operation]bool) *call {
	if seen[op] {
		return nil
	}
	seen[op] = true
	blockers := slices.Clone(op.before)
	for _, c := range op.calls {
		if !op.started || c.match == nil {
			continue
		}
		if c.match.arrived < len(c.match.calls) || c.match.lostMember() != nil {
			return c
		}
		for _, other := range c.match.calls {
			blockers = append(blockers, other.operation.before...)
		}
	}
	for _, blocker := range blockers {
		if stuck := firstUnmatched(blocker, seen); stuck != nil {
			return stuck
		}
	}
	return nil
}

// failHoldup fails a communicator that has held the wait up for the whole timeout, and reports whether there was one.
func (m *Model) failHoldup(w *wait) bool {
	if m.reportMismatches() {
		return true
	}
	stuck := w.holdup()
	if stuck.comm == nil {
		return false
	}
	headline := fmt.Sprintf("a %s waited for %s", w.action, m.config.Timeout)
	stuck.fail(wire.ErrHang, headline, "timeout in "+stuck.subject(w))
	return true
}

// subject is what a title says is stuck: the unmatched call, or else the wait itself.
func (h holdup) subject(w *wait) string {
	if h.unmatched != nil {
		return h.unmatched.brief()
	}
	return w.action.brief()
}

// fail fails the communicator with a finding against the absent ranks.
// One that is itself waiting for others is not at fault, and the first of those has its wait shown.
func (h holdup) fail(kind error, headline, title string) {
	if h.lost != nil && h.lost.group != nil {
		h.failAsWatchdog()
		return
	}
	ranks, atFault, aside := h.absent, h.absent, ""
	if h.unmatched != nil {
		ranks = append(slices.Clone(h.absent), h.unmatched.member.label)
		atFault, aside = h.unmatched.match.blameAbsentees()
	}
	if h.lost != nil {
		atFault = h.unmatched.match.blameLoss(h.lost)
		aside = lossAdvice
		h.comm.model.pardonDeathsIn(h.comm) // this finding tells of them
	}
	err := ccl.Errorf(kind, "%s: %s%s", headline, h.why, aside)
	h.comm.fail(h.comm.record(finding.Among(err, ranks, atFault).Titled(title)))
}

// blameAbsentees returns the absent ranks that are not waiting for others, and a line about the first that is.
func (m *match) blameAbsentees() (atFault []int, aside string) {
	for slot, c := range m.calls {
		if c != nil {
			continue
		}
		absent := m.memberAt(slot)
		w, behind := absent.device.waitForOthers()
		switch {
		case w == nil:
			atFault = append(atFault, absent.label)
		case aside == "":
			aside = fmt.Sprintf("\n  %s is blocked in a %s, behind its %s on group %q", absent.name(), w.action, behind, behind.member.comm.name)
		}
	}
	return atFault, aside
}

// waitForOthers returns a wait for a call of the context's that other ranks have yet to match, and that call. Both may be nil.
func (d *deviceContext) waitForOthers() (*wait, *call) {
	for _, t := range d.client.sortedThreads() {
		if t.waiting == nil {
			continue
		}
		if c := t.waiting.firstUnmatched(); c != nil && c.member.device == d {
			return t.waiting, c
		}
	}
	return nil, nil
}
