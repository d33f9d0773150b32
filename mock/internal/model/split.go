package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// split returns the handle of the new communicator, which is ready once all the parent's ranks have called.
func (c *client) split(request wire.Split, site string) (uint64, error) {
	act := action{name: "split", site: site}
	parent, err := c.findReadyMember(request.Comm, act)
	if err != nil {
		return 0, err
	}
	if request.Color < ccl.NoColor {
		return 0, c.misuse(invalidArgument, act, "the color is %d, and only %d, for no color, may be negative", request.Color, ccl.NoColor)
	}
	parent.demandQuiet(act)
	op := newOperation()
	child := parent.device.newMember(op, site)
	child.color = request.Color
	child.key = request.Key
	if request.Shares {
		child.extras.origin.sharesWith = parent
	}
	parent.callOnHost(op, &call{hostCall: "split", site: site, child: child})
	return child.handle, nil
}

// demandQuiet records a finding if a program has not waited for the member's calls. NCCL's guide (api/comms.rst) forbids
// that before a split, a shrink, a grow or a suspend, since they may then deadlock. The action goes ahead, or the other ranks would miss it.
func (m *member) demandQuiet(act action) {
	c := m.client()
	if !c.isProgram || m.lastCall == nil || m.lastCall.isKnownOver() {
		return
	}
	found := c.misuse(syncMissing, act, "%s may still be running on the communicator, and its stream has not been synced", m.lastCall)
	_ = c.record(found) // the caller is not told
}

// callOnHost issues, as the operation's only call, one that is matched like a collective but is in no stream.
func (m *member) callOnHost(op *operation, c *call) {
	c.member = m
	op.addCall(c)
	m.comm.join(c)
	m.comm.model.submit(op)
}

// formChildren makes a communicator for each color of a split, ordered by key and then by rank in the parent.
func (m *Model) formChildren(calls []*call) {
	byColor := map[int][]*member{}
	for _, c := range calls {
		if color := c.child.color; color != ccl.NoColor {
			byColor[color] = append(byColor[color], c.child)
		}
	}
	for _, color := range slices.Sorted(maps.Keys(byColor)) {
		members := byColor[color]
		slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(a.key, b.key) })
		child := m.newComm(len(members))
		for rank, joiner := range members {
			child.addMember(joiner, rank)
		}
		child.form()
	}
}
