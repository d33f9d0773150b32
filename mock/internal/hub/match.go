package hub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// disputeGrace is how long a proven mismatch waits for the other ranks' calls, which show who is the odd one out.
const disputeGrace = 200 * time.Millisecond

// channel is a sequence of calls that match in order: the sends from one rank to another, or the collectives.
type channel struct{ from, to int }

var collectives = channel{-1, -1}

type matchKey struct {
	channel
	index int
}

// match brings together the ranks' calls that make one collective or one transfer.
type match struct {
	comm   *comm
	key    matchKey
	serial uint64
	epoch  int
	// calls has a slot for each rank, or for the send and the recv.
	calls            []*call
	first            *call
	arrived, started int
	disputed         bool
	search           int
}

func (m *match) member(slot int) *member {
	if m.key.channel == collectives {
		return m.comm.members[slot]
	}
	return m.comm.members[[...]int{m.key.from, m.key.to}[slot]]
}

// slotOf numbers the call within its channel.
func slotOf(c *call) (key matchKey, slot, slots int) {
	m, counts := c.member, c.member.sent
	switch {
	case c.child == nil && c.Kind == ccl.Send:
		key.channel, slot, slots = channel{m.rank, c.Peer}, 0, 2
	case c.child == nil && c.Kind == ccl.Recv:
		key.channel, slot, slots, counts = channel{c.Peer, m.rank}, 1, 2, m.received
	default:
		key.channel, slot, slots = collectives, m.rank, len(m.comm.members)
	}
	key.index = counts[key.channel]
	counts[key.channel]++
	return key, slot, slots
}

// join adds the call to its match, and reports whether another call was there first.
func (g *comm) join(c *call) bool {
	if g.err != nil { // an earlier call of the same group broke it
		c.finish(g.err)
		return false
	}
	key, slot, slots := slotOf(c)
	m, existed := g.open[key]
	if !existed {
		m = &match{comm: g, key: key, serial: g.hub.newHandle(), epoch: c.member.seat.client.epoch, calls: make([]*call, slots), first: c}
		g.open[key] = m
		for other := range slots {
			m.member(other).owed++
		}
	}
	m.calls[slot], c.match = c, m
	m.arrived++
	c.member.owed--

	if !existed {
		m.failIfAbandoned()
	} else if !m.disputed && !agree(m.first, c) {
		m.dispute()
	}
	if m.disputed && m.arrived == slots {
		g.hub.settleDisputes()
	}
	return existed
}

// agree is quick for identical calls, and leaves all others to the rules that the op checker shares.
func agree(a, b *call) bool {
	identical := a.Kind == b.Kind && a.Count == b.Count && a.DType == b.DType && a.Op == b.Op && a.Root == b.Root
	return identical && (a.child == nil) == (b.child == nil) || trace.Difference(a.describe(), b.describe()) == ""
}

func (m *match) dispute() {
	h := m.comm.hub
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

// settleDisputes reports every known mismatch now, and says whether there was one.
func (h *Hub) settleDisputes() bool {
	disputes := h.disputes
	h.disputes = nil
	for _, m := range disputes {
		if m.comm.err == nil {
			m.comm.fail(h.found(m.mismatch(nil)))
		}
	}
	return len(disputes) > 0
}

// mismatch lists the calls that have arrived, beside what some absent ranks did instead.
func (m *match) mismatch(instead map[int]trace.Call) error {
	calls := map[int]trace.Call{}
	maps.Copy(calls, instead)
	for _, c := range m.calls {
		if c == nil {
			continue
		}
		described := c.describe()
		if own, isSelfSend := calls[c.member.label]; isSelfSend {
			return ccl.Errorf(ccl.ErrMismatch, "%s disagrees with itself on group %q: the %s differs\n  %s\n  %s",
				c.member.name(), m.comm.name, trace.Difference(own, described), m.calls[0], c)
		}
		calls[c.member.label] = described
	}
	return trace.Match(m.comm.name, m.key.index+1, calls)
}

func (m *match) absentNames() string {
	var ranks []int
	for slot, c := range m.calls {
		if c == nil {
			ranks = append(ranks, m.member(slot).label)
		}
	}
	return formatRanks(ranks...)
}

// failIfAbandoned fails the communicator if a rank that the match still needs will never come.
func (m *match) failIfAbandoned() bool {
	instead := map[int]trace.Call{}
	for slot, c := range m.calls {
		absent := m.member(slot)
		gone := absent.gone
		if gone.kind == nil && absent.seat.client.epoch > m.epoch {
			gone = departure{how: "finished", kind: ccl.ErrMismatch}
		}
		switch {
		case c != nil || gone.kind == nil:
		case gone.skipped() && m.first.member != absent:
			instead[absent.label] = trace.Call{Text: gone.how + " without making this call", Site: gone.site}
		default:
			return m.fail(ccl.Errorf(gone.kind, "%s %s%s, and %s still needs it for %s on group %q",
				absent.name(), gone.how, at(gone.site), m.first.member.name(), m.first, m.comm.name))
		}
	}
	return len(instead) > 0 && m.fail(m.mismatch(instead))
}

// fail lets a known disagreement speak first, since a rank may have left because of it.
func (m *match) fail(err error) bool {
	if m.comm.hub.settleDisputes(); m.comm.err == nil {
		m.comm.fail(m.comm.hub.found(err))
	}
	return true
}

func (m *match) tryToRun() {
	if m.started < len(m.calls) || m.disputed {
		return
	}
	delete(m.comm.open, m.key)
	if m.first.child != nil {
		m.comm.formChildren(m.calls)
	} else {
		execute(m.calls)
	}
	for _, c := range m.calls {
		c.finish(nil)
	}
}

// close ends the match unfinished.
func (m *match) close(err error) {
	if m.comm.open[m.key] != m {
		return
	}
	delete(m.comm.open, m.key)
	for slot, c := range m.calls {
		if c != nil {
			c.finish(err)
		} else {
			m.member(slot).owed--
		}
	}
}

func (g *comm) openMatches() []*match {
	return slices.SortedFunc(maps.Values(g.open), func(a, b *match) int { return cmp.Compare(a.serial, b.serial) })
}

func (m *match) String() string {
	return fmt.Sprintf("call %d on group %q", m.key.index+1, m.comm.name)
}
