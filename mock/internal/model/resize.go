package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// shrink returns the handle of the new communicator, which is ready once all the ranks that are to be in it have called.
func (c *client) shrink(request wire.Shrink, site string) (uint64, error) {
	act := action{name: "shrink", site: site}
	parent, err := c.findShrinkable(request, act)
	if err != nil {
		return 0, err
	}
	staying, err := parent.staying(request.Excluded, act)
	if err != nil {
		return 0, err
	}
	child, err := parent.shrinkToJoin(staying, site)
	if err != nil {
		return 0, err
	}
	joiner := parent.device.newMember(child.formed, site)
	child.addMember(joiner, slices.Index(staying, parent))
	joiner.label = parent.label
	if child.joined == len(child.members) {
		child.form()
	}
	return joiner.handle, nil
}

// findShrinkable returns the member, whose pending calls it first aborts if the request says so.
func (c *client) findShrinkable(request wire.Shrink, act action) (*member, error) {
	if request.Abort {
		m, err := c.findFormedMember(request.Comm, act)
		if err == nil {
			m.beginRecovery(&loss{how: "aborted its calls in a shrink", site: act.site, kind: byShrink})
		}
		return m, err
	}
	m, err := c.findReadyMember(request.Comm, act)
	if err != nil {
		return nil, err
	}
	c.model.pardonDeathsIn(m.comm)
	m.demandQuiet(act)
	return m, nil
}

// staying returns the communicator's members that are not excluded, in order. This one must be among them.
func (m *member) staying(excluded []wire.ExcludedRank, act action) ([]*member, error) {
	c, staying := m.client(), slices.Clone(m.comm.members)
	for _, out := range excluded {
		switch {
		case out.Rank < 0 || out.Rank >= len(staying):
			return nil, c.misuse(invalidArgument, act, "it excludes rank %d, and the communicator's last rank is %d", out.Rank, len(staying)-1)
		case out.Rank == m.rank:
			return nil, c.misuse(invalidArgument, act, "a rank that is excluded must not call it")
		case staying[out.Rank] == nil:
			return nil, c.misuse(invalidArgument, act, "it excludes rank %d twice", out.Rank)
		}
		staying[out.Rank] = nil
	}
	return slices.DeleteFunc(staying, func(m *member) bool { return m == nil }), nil
}

// shrinkToJoin returns the communicator that the staying members are making, and starts it if this one is the first.
// Ranks that exclude each other may shrink side by side. Those that wait for each other must agree.
func (m *member) shrinkToJoin(staying []*member, site string) (*comm, error) {
	g := m.comm
	g.shrinks = slices.DeleteFunc(g.shrinks, func(child *comm) bool { return child.formed.isDone() })
	for _, child := range g.shrinks {
		slot := slices.Index(child.parents, m)
		if slot < 0 || child.members[slot] != nil {
			continue
		}
		if slices.Equal(child.parents, staying) {
			return child, nil
		}
		for rank, other := range child.members {
			if other != nil && slices.Contains(staying, child.parents[rank]) {
				child.fail(g.record(m.describeShrinks(staying, site, other)))
				return nil, child.err
			}
		}
	}
	child := g.model.newComm(len(staying))
	child.parents = staying
	g.shrinks = append(g.shrinks, child)
	return child, nil
}

// describeShrinks returns the finding for this member's shrink, and the different one that the other has joined.
func (m *member) describeShrinks(staying []*member, site string, other *member) error {
	describe := func(members []*member, site string) string {
		var labels []int
		for _, kept := range members {
			labels = append(labels, kept.label)
		}
		return "keeps " + ranklist.Format(labels...) + at(site)
	}
	rows := map[int]string{m.label: describe(staying, site), other.label: describe(other.comm.parents, other.site)}
	err := ccl.Errorf(ccl.ErrMismatch, "ranks disagree on whom a shrink of group %q excludes\n%s", m.comm.name, ranklist.Table(rows))
	return finding.Among(err, []int{m.label, other.label}, nil).Titled("excluded ranks differ in shrink" + at(site))
}

// growth is one growing of a communicator.
type growth struct {
	id uint64
	// handedOutAt is set once a rank has asked for the id on behalf of the new ranks.
	handedOutAt *string
}

func (c *client) growID(request wire.GrowID, site string) (uint64, error) {
	act := action{name: "grow", site: site}
	m, err := c.findReadyMember(request.Comm, act)
	if err != nil {
		return 0, err
	}
	m.demandQuiet(act)
	g := m.comm
	if m.grown == len(g.growths) {
		g.growths = append(g.growths, &growth{id: c.model.newUniqueID()})
	}
	next := g.growths[m.grown]
	switch {
	case !request.IsForNewRanks:
		m.grown++
	case next.handedOutAt != nil:
		return 0, c.misuse(invalidArgument, act, "one rank makes the id, once for each grow, and that was done%s", at(*next.handedOutAt))
	default:
		next.handedOutAt = &site
	}
	return next.id, nil
}
