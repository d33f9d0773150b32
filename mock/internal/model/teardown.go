package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// These ways of ending a communicator may be a mistake, and may be harmless. They get a warning.

// warnOfUnmatchedCall is called when the last rank has gone. It tells of the first call that aborts have cut short
// and some rank never made. The mock cannot tell a rank that skipped the call from one that was late, and was told to give up.
func (g *comm) warnOfUnmatchedCall() {
	if !g.hasLoss || g.err != nil || g.model.hasInjectedLoss {
		return
	}
	hasNotAborted := func(m *member) bool { return !m.isAborted() }
	if slices.ContainsFunc(g.members, hasNotAborted) {
		return
	}
	for _, open := range g.openMatches() {
		absent := open.absentRanks()
		if len(absent) > 0 {
			err := ccl.Errorf(ccl.ErrAborted, "%s never matched %s, which was aborted: %s", ranklist.Format(absent...), open, open.first)
			g.model.remark(finding.Among(err, absent, absent))
			return
		}
	}
}

// warnOfDestroyOrder is called before a program's member is destroyed. Unless it has been finalized, NCCL's guide (api/comms.rst)
// makes that a collective among the ranks of a host. Whether ranks that take two in opposite orders hang depends on the transport.
func (m *member) warnOfDestroyOrder(site string) {
	c := m.client()
	if !c.isProgram || m.finalized {
		return
	}
	for _, kept := range c.members {
		if kept.comm == nil || kept.comm == m.comm || kept.comm.departed == 0 || kept.finalized || kept.device != m.device {
			continue
		}
		i := slices.IndexFunc(kept.comm.members, func(other *member) bool { return other != nil && other.hasDestroyedBefore(m) })
		if i < 0 {
			continue
		}
		other := kept.comm.members[i]
		rest := ccl.Errorf(ccl.ErrMisuse, " destroys group %q%s and still holds %q, which %s destroyed first%s. NCCL may hang on opposite orders",
			m.comm.name, at(site), kept.comm.name, other.name(), at(other.departure.site))
		c.model.remark(finding.Of([]int{m.label}, rest))
		return
	}
}

// hasDestroyedBefore reports whether the member has been destroyed with no finalize, by a rank that was then still in the other's communicator.
func (m *member) hasDestroyedBefore(other *member) bool {
	if !m.departure.isSkip() || m.finalized || m.loss != nil || m.client().claimedHost != other.client().claimedHost {
		return false
	}
	return slices.ContainsFunc(other.comm.members, func(peer *member) bool {
		wasStillIn := peer.departure.kind == nil || peer.departure.isSkip() && peer.departure.progress > m.departure.progress
		return peer != other && peer.device == m.device && wasStillIn && !peer.finalized
	})
}
