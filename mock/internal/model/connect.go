package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// MaxRanks is the size of the largest communicator.
const MaxRanks = 1 << 16

func (m *Model) newUniqueID() uint64 {
	id := m.newHandle()
	m.uniqueIDs[id] = nil
	return id
}

// uniqueIDFor serves [wire.NewID].
func (m *Model) uniqueIDFor(address string) uint64 {
	if address == "" {
		return m.newUniqueID()
	}
	if m.standingIDs[address] == 0 {
		m.standingIDs[address] = m.newUniqueID()
	}
	return m.standingIDs[address]
}

func (m *Model) isStanding(id uint64) bool {
	return slices.Contains(slices.Collect(maps.Values(m.standingIDs)), id)
}

// spend is called when all ranks have joined with the id.
func (m *Model) spend(id uint64) {
	if m.isStanding(id) {
		m.uniqueIDs[id] = nil
	} else {
		delete(m.uniqueIDs, id)
	}
}

// connect adds a rank to the communicator that the id names. The last rank forms it. The group may be nil.
func (conn *connection) connect(request wire.Connect, group *wire.ProcessGroup, site string) Reply {
	g, err := conn.client.commToJoin(request, site)
	if err != nil {
		return replyWith(err)
	}
	device := conn.client.contextOn(request.GPU)
	if !slices.Contains(conn.thread.joined, device) {
		conn.thread.joined = append(conn.thread.joined, device)
	}
	m := device.newMember(g.formed, site)
	m.group = group
	m.extras.graphUsage = request.Graphs
	m.extras.origin.thread = conn.thread.id
	g.addMember(m, request.Rank)
	if g.joined == len(g.members) {
		conn.model.spend(request.ID)
		g.form()
	}
	reply := handleReply(m.handle, nil)
	reply.LeakDescriptor = device.leaksAtConnect(request.Rank)
	return reply
}

// commToJoin returns the communicator of the request's id, if that has room for the rank. A conflict fails it for all its ranks.
func (c *client) commToJoin(request wire.Connect, site string) (*comm, error) {
	act := action{name: "connect", site: site}
	if request.Size < 1 || request.Size > MaxRanks || request.Rank < 0 || request.Rank >= request.Size {
		return nil, c.misuse(invalidArgument, act, "there is no rank %d of %d (the mock takes up to %d)", request.Rank, request.Size, MaxRanks)
	}
	g, isUnspent := c.model.uniqueIDs[request.ID]
	if !isUnspent {
		return nil, c.misuse(invalidArgument, act, "the unique id was never made, or has been used for a communicator already")
	}
	isGivenUp := g != nil && g.departed == g.joined && c.model.isStanding(request.ID)
	if g == nil || isGivenUp {
		g = c.model.newComm(request.Size)
		g.idHash = request.IDHash
		c.model.uniqueIDs[request.ID] = g
	}
	if g.err != nil {
		return nil, g.err
	}
	if err := g.conflictWith(request, site); err != nil {
		g.fail(g.record(err))
		return nil, g.err
	}
	return g, nil
}

// conflictWith returns a finding if the request does not fit those of the ranks that have joined.
func (g *comm) conflictWith(request wire.Connect, site string) error {
	if request.IDHash != g.idHash {
		other := g.anyMember()
		err := ccl.Errorf(ccl.ErrMismatch, "ranks give different lists of unique ids\n  rank %d joined%s\n  rank %d joined%s",
			other.rank, at(other.site), request.Rank, at(site))
		return &finding.Error{Err: err, Title: "unique ids differ in connect" + at(site)}
	}
	if request.Size != len(g.members) {
		other := g.anyMember()
		err := ccl.Errorf(ccl.ErrMismatch, "ranks disagree on the size of a communicator\n  rank %d says %d%s\n  rank %d says %d%s",
			other.rank, len(g.members), at(other.site), request.Rank, request.Size, at(site))
		return &finding.Error{Err: err, Title: "sizes differ in connect" + at(site)}
	}
	if other := g.members[request.Rank]; other != nil {
		err := ccl.Errorf(ccl.ErrMismatch, "two callers claim rank %d of a communicator: one%s and one%s", request.Rank, at(other.site), at(site))
		return &finding.Error{Err: err, Title: "a rank is claimed twice in connect" + at(site)}
	}
	return nil
}

// anyMember needs a communicator that some rank has joined.
func (g *comm) anyMember() *member {
	return g.members[slices.IndexFunc(g.members, func(m *member) bool { return m != nil })]
}

func (g *comm) addMember(m *member, rank int) {
	m.comm = g
	m.rank = rank
	m.label = rank
	g.members[rank] = m
	g.joined++
}

// absentRanks lists those that have not joined.
func (g *comm) absentRanks() []int {
	var ranks []int
	for rank, m := range g.members {
		switch {
		case m != nil:
		case g.parents != nil:
			ranks = append(ranks, g.parents[rank].label)
		default:
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// form names a communicator that all its ranks have joined, and lets them use it.
func (g *comm) form() {
	if err := g.findSharedGPU(); err != nil {
		g.fail(g.record(asRefusal(err)))
		return
	}
	jobRanks := make(map[int]bool, len(g.members))
	for _, m := range g.members {
		m.device.learnRank(m.rank)
		jobRanks[m.device.rank] = true
	}
	if len(jobRanks) == len(g.members) {
		for _, m := range g.members {
			m.label = m.device.rank
		}
	}
	g.model.commsFormed++
	g.serial = g.model.commsFormed
	switch group := g.processGroup(); {
	case group != nil:
		g.name = group.Name
	case g.model.commsFormed == 1:
		g.name = "world"
	default:
		g.name = fmt.Sprintf("#%d of %s", g.model.commsFormed, ranklist.Format(slices.Collect(maps.Keys(jobRanks))...))
	}
	g.model.finishPart(g.formed)
}

// findSharedGPU returns a finding if two members use one GPU, as NCCL would see it. A process group's have yet to choose theirs.
func (g *comm) findSharedGPU() error {
	if g.processGroup() != nil {
		return nil
	}
	users := make(map[gpu]*member, len(g.members))
	for _, m := range g.members {
		used := gpu{host: m.client().host + m.client().claimedHost, location: m.device.location}
		if other := users[used]; other != nil {
			err := ccl.Errorf(ccl.ErrMisuse, "two ranks of a communicator use one GPU, %s\n  rank %d joined%s\n  rank %d joined%s",
				used.location, other.rank, at(other.site), m.rank, at(m.site))
			return &finding.Error{Err: err, Title: "two ranks use one GPU in connect" + at(m.site)}
		}
		users[used] = m
	}
	return nil
}

// awaitComm waits for a connect, a split, a shrink, a suspend or a resume. A member that the split has left out is released.
func (conn *connection) awaitComm(request wire.AwaitComm, site string) Reply {
	c := conn.client
	act := action{name: "connect", site: site}
	m, err := find[*member](c, request.Comm, "communicator", act)
	if err != nil {
		return replyWith(err)
	}
	if m.comm == nil {
		act.name = "split"
	}
	if m.group != nil {
		act.name = "wait for the other ranks"
	}
	awaited, forming := m.ready, m.comm
	if !m.transition.isDone() {
		awaited, forming = m.transition, nil
		act.name = "suspend or resume"
	}
	finish := func() Reply {
		if err := m.failure(); err != nil {
			return replyWith(err)
		}
		if m.comm == nil {
			c.release(m.handle, "left out of the split", m.site)
			m.depart(departure{})
			return Reply{}
		}
		place := wire.CommInfo{Rank: m.rank, Size: len(m.comm.members)}
		return resultReply(wire.Result{Comm: place, Number: int64(m.comm.serial)})
	}
	return conn.await(awaited, request.Mode, wait{action: act, finish: finish, forming: forming})
}
