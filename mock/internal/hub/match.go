package hub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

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
	// inverted is set if one of its calls is queued behind a newer match.
	inverted bool
	search   int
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
	case c.onHost == "" && c.Kind == ccl.Send:
		key.channel, slot, slots = channel{m.rank, c.Peer}, 0, 2
	case c.onHost == "" && c.Kind == ccl.Recv:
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
	if c.task.newest = max(c.task.newest, m.serial); c.task.newestBefore >= m.serial && !m.inverted {
		m.inverted = true
		g.hub.inversions++
	}

	if !existed {
		m.checkAbsentees()
	} else if m.disputed || !agree(m.first, c) {
		m.dispute()
	} else {
		m.checkGrouped(c)
	}
	return existed
}

func (m *match) absent() []int {
	var ranks []int
	for slot, c := range m.calls {
		if c == nil {
			ranks = append(ranks, m.member(slot).label)
		}
	}
	return ranks
}

func (m *match) tryToRun() {
	if m.started < len(m.calls) || m.disputed {
		return
	}
	m.remove()
	if m.first.child != nil {
		m.comm.formChildren(m.calls)
	} else if m.first.onHost == "" {
		executeSabotaged(m.calls)
	}
	for _, c := range m.calls {
		m.comm.hub.noteActivity(c.member.seat.location, func(a *Activity) { a.Calls++ })
		c.finish(nil)
	}
}

func (m *match) remove() {
	if delete(m.comm.open, m.key); m.inverted {
		m.comm.hub.inversions--
	}
}

// close ends the match unfinished.
func (m *match) close(err error) {
	if m.comm.open[m.key] != m {
		return
	}
	m.remove()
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
