package hub

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// disputeGrace is how long a proven mismatch waits for the other ranks' calls, which show who is the odd one out.
const disputeGrace = 200 * time.Millisecond

// agree is quick for identical calls, and leaves all others to the rules that the op checker shares.
func agree(a, b *call) bool {
	identical := a.Kind == b.Kind && a.Count == b.Count && a.DType == b.DType && a.Op == b.Op && a.Root == b.Root
	return identical && a.onHost == b.onHost || trace.Difference(a.describe(), b.describe()) == ""
}

// departureOf says why the rank of an empty slot will never fill it. The kind is nil if it still may.
func (m *match) departureOf(slot int) departure {
	absent := m.member(slot)
	if absent.seat.client.epoch > m.epoch && (absent.gone.kind == nil || absent.gone.epoch > m.epoch) {
		return departure{how: "finished", kind: ccl.ErrMismatch}
	}
	return absent.gone
}

// checkAbsentees dooms the match if a rank that it still needs will never come.
func (m *match) checkAbsentees() {
	skipped := false
	for slot, c := range m.calls {
		switch gone, absent := m.departureOf(slot), m.member(slot); {
		case c != nil || gone.kind == nil:
		case gone.skipped() && m.first.member != absent:
			skipped = true
		default:
			m.fail(finding.By(ccl.Errorf(gone.kind, "%s %s%s, and %s still needs it for %s on group %q",
				absent.name(), gone.how, at(gone.site), m.first.member.name(), m.first, m.comm.name), absent.label))
			return
		}
	}
	if skipped {
		m.dispute()
	}
}

// dispute reports the mismatch as soon as every rank has been heard from, and at the latest after the grace.
func (m *match) dispute() {
	h := m.comm.hub
	if !m.disputed {
		m.disputed, h.disputes = true, append(h.disputes, m)
		time.AfterFunc(disputeGrace, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			if slices.Contains(h.disputes, m) {
				h.settleDisputes()
				h.advance()
			}
		})
	}
	for slot, c := range slices.Backward(m.calls) {
		if c == nil && m.departureOf(slot).kind == nil {
			return
		}
	}
	h.settleDisputes()
}

// settleDisputes reports every known mismatch now, and says whether there was one.
func (h *Hub) settleDisputes() bool {
	disputes := h.disputes
	h.disputes = nil
	for _, m := range disputes {
		if m.comm.err == nil {
			m.comm.fail(h.found(m.mismatch()))
		}
	}
	return len(disputes) > 0
}

// mismatch lists the calls that have arrived, beside what the ranks that skipped it did instead.
func (m *match) mismatch() error {
	if send, recv := m.calls[0], m.calls[len(m.calls)-1]; m.key.channel != collectives && m.key.from == m.key.to {
		return finding.By(ccl.Errorf(ccl.ErrMismatch, "%s disagrees with itself on group %q: the %s differs\n  %s\n  %s",
			send.member.name(), m.comm.name, trace.Difference(send.describe(), recv.describe()), send, recv), send.member.label)
	}
	calls := map[int]trace.Call{}
	for slot, c := range m.calls {
		if c != nil {
			calls[c.member.label] = c.describe()
		} else if gone := m.departureOf(slot); gone.skipped() {
			calls[m.member(slot).label] = trace.Absent(gone.how, gone.site)
		}
	}
	return finding.Among(trace.Match(m.comm.name, m.key.index+1, calls), slices.Collect(maps.Keys(calls)), outvoted(calls))
}

// outvoted returns the ranks that differ from more than half, or none.
func outvoted(calls map[int]trace.Call) []int {
	terms := map[int]string{}
	for rank, c := range calls {
		terms[rank] = fmt.Sprint(c.Terms)
	}
	var others []int
	for _, camp := range ranklist.Fold(terms) {
		if 2*len(camp.Ranks) <= len(calls) {
			others = append(others, camp.Ranks...)
		}
	}
	if len(others) == len(calls) {
		return nil
	}
	return others
}

// fail lets a known disagreement speak first, since a rank may have left because of it.
func (m *match) fail(err error) {
	if m.comm.hub.settleDisputes(); m.comm.err == nil {
		m.comm.fail(m.comm.hub.found(err))
	}
}
