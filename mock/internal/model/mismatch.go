package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// departureAt says why the member of an empty slot will never fill it. The kind is nil if it still may.
func (m *match) departureAt(slot int) departure {
	absent := m.memberAt(slot)
	hasEndedEpoch := absent.client().epoch > m.epoch
	departedInEpoch := absent.departure.kind != nil && absent.departure.epoch <= m.epoch
	if hasEndedEpoch && !departedInEpoch {
		return departure{how: "finished", kind: ccl.ErrMismatch}
	}
	return absent.departure
}

// checkAbsentees fails the match, or notes a mismatch, if a rank that it still needs will never come.
func (m *match) checkAbsentees() {
	isSkipped := false
	for slot, c := range m.calls {
		if c != nil {
			continue
		}
		gone, absent := m.departureAt(slot), m.memberAt(slot)
		if gone.kind == nil || gone.loss != nil {
			continue
		}
		if gone.isSkip() && absent != m.first.member {
			isSkipped = isSkipped || !m.isAbandoned()
			continue
		}
		rest := ccl.Errorf(gone.kind, " %s%s, and %s still needs it for %s on group %q",
			gone.how, at(gone.site), m.first.member.name(), m.first, m.comm.name)
		m.fail(finding.Of([]int{absent.label}, rest).Titled("a rank is gone before " + m.first.brief()))
		return
	}
	if isSkipped || m.mismatched {
		m.noteMismatch()
	}
}

// noteMismatch has the mismatch reported as soon as every rank has been heard from, and at the latest after the grace.
func (m *match) noteMismatch() {
	model := m.comm.model
	if !m.mismatched {
		m.mismatched = true
		model.mismatches = append(model.mismatches, m)
		if model.graceTimer == nil {
			model.graceTimer = model.after(m.comm.mismatchGrace(), func() { model.reportMismatches() })
		}
	}
	// Ranks tend to come in order, so the last slots are the likeliest to be empty.
	for slot, c := range slices.Backward(m.calls) {
		if c == nil && m.departureAt(slot).kind == nil {
			return
		}
	}
	model.reportMismatches()
}

// reportMismatches fails the communicator of every known mismatch now, and reports whether there was one.
func (m *Model) reportMismatches() bool {
	known := m.mismatches
	m.mismatches = nil
	m.stopTimer(m.graceTimer)
	m.graceTimer = nil
	for _, mismatched := range known {
		if mismatched.comm.err == nil {
			mismatched.comm.fail(mismatched.comm.record(mismatched.describeMismatch()))
		}
	}
	return len(known) > 0
}

// describeMismatch returns a finding that lists the calls that have come, beside what the ranks that skipped it did instead.
func (m *match) describeMismatch() error {
	if !m.key.isCollective() && m.key.from == m.key.to {
		send, recv := m.calls[sendSlot], m.calls[recvSlot]
		term := trace.Difference(send.describe(), recv.describe())
		rest := ccl.Errorf(ccl.ErrMismatch, " disagrees with itself on group %q: the %s differs\n  %s\n  %s", m.comm.name, term, send, recv)
		return finding.Of([]int{send.member.label}, rest).Titled(term + "s differ in " + send.brief())
	}
	calls := map[int]trace.Call{}
	for slot, c := range m.calls {
		if c != nil {
			calls[c.member.label] = c.describe()
		} else if gone := m.departureAt(slot); gone.isSkip() {
			calls[m.memberAt(slot).label] = trace.Absent(gone.how, gone.site)
		}
	}
	err := trace.Match(m.comm.name, m.key.index+1, calls)
	return finding.Among(err, slices.Collect(maps.Keys(calls)), minority(calls)).Titled(m.mismatchTitle(err))
}

// mismatchTitle names the call of the lowest slot, so that it does not depend on who came first.
func (m *match) mismatchTitle(err error) string {
	lowest := m.calls[slices.IndexFunc(m.calls, func(c *call) bool { return c != nil })]
	isAlike := !slices.ContainsFunc(m.calls, func(c *call) bool { return c != nil && !agree(lowest, c) })
	if mismatch, ok := errors.AsType[*trace.MismatchError](err); ok && !isAlike {
		return mismatch.Differs + "s differ in " + lowest.brief()
	}
	return "a rank skips " + lowest.brief()
}

// minority returns the ranks whose calls differ from that of more than half. It returns none if no call has so many.
func minority(calls map[int]trace.Call) []int {
	terms := map[int]string{}
	for rank, c := range calls {
		terms[rank] = fmt.Sprint(c.Terms)
	}
	var others []int
	for _, alike := range ranklist.Fold(terms) {
		if 2*len(alike.Ranks) <= len(calls) {
			others = append(others, alike.Ranks...)
		}
	}
	if len(others) == len(calls) {
		return nil
	}
	return others
}
