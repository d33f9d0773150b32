package hub

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// MaxRanks is the size of the largest communicator.
const MaxRanks = 1 << 16

func (h *Hub) newID() uint64 {
	id := h.newHandle()
	h.ids[id] = nil
	return id
}

func (h *Hub) newComm(size int) *comm {
	return &comm{hub: h, members: make([]*member, size), formed: newTask(), open: map[matchKey]*match{}}
}

func (c *client) connect(id uint64, rank, size int, location ccl.Location, site string) (uint64, error) {
	g, unspent := c.hub.ids[id]
	switch {
	case size < 1 || size > MaxRanks || rank < 0 || rank >= size:
		return 0, c.misuse(ccl.ErrInvalidArgument, "connect", site, "there is no rank %d of %d (the mock takes up to %d)", rank, size, MaxRanks)
	case !unspent:
		return 0, c.misuse(ccl.ErrInvalidArgument, "connect", site, "the unique id was never made, or has been used for a communicator already")
	case g == nil:
		g = c.hub.newComm(size)
		c.hub.ids[id] = g
	}
	if g.err == nil {
		if err := g.refuse(rank, size, site); err != nil {
			g.fail(c.hub.found(err))
		}
	}
	if g.err != nil {
		return 0, g.err
	}
	m := c.newMember(c.seat(location), g.formed, site)
	if g.seatMember(m, rank); g.joined == size {
		delete(c.hub.ids, id)
		g.form()
	}
	return m.handle, nil
}

func (g *comm) refuse(rank, size int, site string) error {
	if size != len(g.members) {
		other := g.members[slices.IndexFunc(g.members, func(m *member) bool { return m != nil })]
		return ccl.Errorf(ccl.ErrMismatch, "ranks disagree on the size of a communicator\n  rank %d says %d%s\n  rank %d says %d%s",
			other.rank, len(g.members), at(other.site), rank, size, at(site))
	}
	if other := g.members[rank]; other != nil {
		return ccl.Errorf(ccl.ErrMismatch, "two callers claim rank %d of a communicator: one%s and one%s", rank, at(other.site), at(site))
	}
	return nil
}

func (g *comm) seatMember(m *member, rank int) {
	m.comm, m.rank, m.label, g.members[rank] = g, rank, rank, m
	g.joined++
}

func (g *comm) absent() []int {
	var ranks []int
	for rank, m := range g.members {
		if m == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// form names the communicator and its members, and lets them use it.
func (g *comm) form() {
	owners := make(map[gpu]*member, len(g.members))
	jobRanks := make(map[int]bool, len(g.members))
	for _, m := range g.members {
		where := gpu{m.seat.client.host + m.seat.client.claimedHost, m.seat.location}
		if other := owners[where]; other != nil {
			g.fail(g.hub.found(ccl.Errorf(ccl.ErrMisuse, "two ranks of a communicator use one GPU, %s\n  rank %d joined%s\n  rank %d joined%s",
				where.location, other.rank, at(other.site), m.rank, at(m.site))))
			return
		}
		if m.seat.rank < 0 {
			m.seat.rank = m.rank
		}
		owners[where], jobRanks[m.seat.rank] = m, true
	}
	if len(jobRanks) == len(g.members) {
		for _, m := range g.members {
			m.label = m.seat.rank
		}
	}
	if g.hub.commCount++; g.hub.commCount == 1 {
		g.name = "world"
	} else {
		g.name = fmt.Sprintf("#%d of %s", g.hub.commCount, formatRanks(slices.Collect(maps.Keys(jobRanks))...))
	}
	g.hub.step(g.formed)
}

func (c *client) split(parent uint64, color, key int, site string) (uint64, error) {
	m, err := c.readyMember(parent, verb("split"), site)
	if err != nil {
		return 0, err
	}
	if color < ccl.NoColor {
		return 0, c.misuse(ccl.ErrInvalidArgument, "split", site, "the color is %d", color)
	}
	t := newTask()
	child := c.newMember(m.seat, t, site)
	child.color, child.key = color, key
	m.callOnHost(&call{Call: Call{Site: site}, onHost: "split", task: t, child: child})
	return child.handle, nil
}

// callOnHost issues a call that is matched like a collective, but is in no stream.
func (m *member) callOnHost(c *call) {
	c.member, c.task.calls = m, []*call{c}
	c.task.pending++
	m.comm.join(c)
	m.comm.hub.submit(c.task)
}

func (g *comm) formChildren(calls []*call) {
	byColor := map[int][]*member{}
	for _, c := range calls {
		if c.child.color != ccl.NoColor {
			byColor[c.child.color] = append(byColor[c.child.color], c.child)
		}
	}
	for _, color := range slices.Sorted(maps.Keys(byColor)) {
		members := byColor[color]
		slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(a.key, b.key) })
		child := g.hub.newComm(len(members))
		for rank, m := range members {
			child.seatMember(m, rank)
		}
		child.form()
	}
}

func (s *session) awaitComm(r Request) reply {
	c, handle := s.client, uint64(r.Args[0])
	m, err := find[*member](c, handle, "communicator", verb("connect"), r.Site)
	if err != nil {
		return reply{err: err}
	}
	w := &wait{task: m.ready, what: "split", finish: func() reply {
		if err := m.failure(); err != nil {
			return reply{err: err}
		}
		if m.comm == nil {
			c.release(handle, "left out of the split", m.site)
			m.leave(departure{})
			return reply{}
		}
		return reply{values: Values{int64(m.rank), int64(len(m.comm.members))}}
	}}
	if m.comm != nil {
		w.what, w.forming = "connect", m.comm
	}
	return s.await(w, r)
}
