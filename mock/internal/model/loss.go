package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// NCCL releases no rank because another has aborted or died: each must notice, and abort too. So a program's lost rank fails
// nobody's calls. Those that need it are stranded: they stay pending, and the communicator's async error says why.
// A wait for a stranded call is a mistake only if nothing comes to end it, which the usual proofs and the timeout decide.
//
// The harness's own ranks and Go's clients are told at once instead, as the contract has it.

// loss is why a member will take part in no more calls.
type loss struct {
	// how is as in "aborted the communicator".
	how, site string
	kind      lossKind
}

type lossKind int

const (
	byAbort lossKind = iota
	byDeath
	// byRevoke and byShrink are steps of a recovery, after which the program may destroy the communicator.
	byRevoke
	byShrink
	// byCutOff and byStall are injected. A stall gives no async error, so only a timeout of the program's can find it.
	byCutOff
	byStall
)

var (
	failedComm    = mistake{kind: ccl.ErrMisuse, title: "failed communicator in"}
	suspendedComm = mistake{kind: ccl.ErrMisuse, title: "suspended communicator in"}
)

// describeLoss is as in "rank 1 aborted the communicator at train.c:88".
func (m *member) describeLoss() string { return m.name() + " " + m.loss.how + at(m.loss.site) }

func (m *member) isAborted() bool { return m.loss != nil && m.loss.kind == byAbort }
func (m *member) isRevoked() bool { return m.loss != nil && m.loss.kind == byRevoke }

// lose strands the calls that need the member, now or later.
func (m *member) lose(why *loss) {
	m.loss = why
	m.comm.hasLoss = true
}

// drop is lose for a member that also cuts its own pending calls short. They stay in their matches, and can still disagree.
func (m *member) drop(why *loss) {
	m.lose(why)
	for _, open := range m.comm.openMatches() {
		for _, c := range open.calls {
			if m.isAwaiting(c) {
				c.finish(ccl.Errorf(ccl.ErrAborted, "%s was cut short: %s", c, m.describeLoss()))
				m.client().ending.hasCutCallShort = true
			}
		}
	}
	m.checkOwedMatches()
}

// isAwaiting reports whether a match's call, which may be nil, is the member's and has not ended.
func (m *member) isAwaiting(c *call) bool { return c != nil && c.member == m && !c.over }

func (m *member) hasPendingCall() bool {
	return slices.ContainsFunc(m.comm.openMatches(), func(open *match) bool { return slices.ContainsFunc(open.calls, m.isAwaiting) })
}

// hasLost reports whether the member, which has a slot in the match, is lost to it.
func (m *match) hasLost(needed *member) bool {
	isStillRecovering := m.key.channel == recoveryChannel && needed.isRevoked()
	return needed.loss != nil && !isStillRecovering
}

// lostMember returns a member that keeps the match from ever running, or nil.
// One that was lost before it made the call comes first, since the others may only have given up on it.
func (m *match) lostMember() *member {
	if !m.comm.hasLoss {
		return nil
	}
	var lost *member
	for slot, c := range m.calls {
		needed := m.memberAt(slot)
		switch {
		case !m.hasLost(needed):
		case c == nil || needed.loss.kind >= byCutOff:
			return needed
		case lost == nil:
			lost = needed
		}
	}
	return lost
}

// isAbandoned reports whether a revoke or a shrink has given the match up, so that no rank need make the call any more.
func (m *match) isAbandoned() bool {
	for slot := range m.calls {
		needed := m.memberAt(slot)
		if m.hasLost(needed) && (needed.loss.kind == byRevoke || needed.loss.kind == byShrink) {
			return true
		}
	}
	return false
}

// lossAdvice follows a finding about a wait for a stranded call.
const lossAdvice = "\n  NCCL releases no rank for another's loss: each must poll ncclCommGetAsyncError or keep a timeout, and then abort too"

// blameLoss returns the ranks at fault for a wait for a stranded match. An injected fault is the waiting ranks' to recover from.
// Otherwise the lost rank is at fault if it never made the call.
func (m *match) blameLoss(lost *member) []int {
	if !m.comm.model.hasInjectedLoss && slices.Contains(m.absentRanks(), lost.label) {
		return []int{lost.label}
	}
	var atFault []int
	for _, c := range m.calls {
		if c != nil && !c.over {
			atFault = append(atFault, c.member.label)
		}
	}
	return atFault
}

// strandedCalls returns the member's pending calls that can never complete, oldest first. A put or a signal needs no peer, and is never one.
func (m *member) strandedCalls() []*call {
	if m.comm == nil || !m.comm.hasLoss {
		return nil
	}
	var stranded []*call
	for _, open := range m.comm.openMatches() {
		i := slices.IndexFunc(open.calls, func(c *call) bool { return m.isAwaiting(c) && c.match == open })
		if i >= 0 && open.lostMember() != nil {
			stranded = append(stranded, open.calls[i])
		}
	}
	return stranded
}

// asyncError tells of a stranded call as NCCL's network transports do. From then on the member's calls fail likewise.
func (c *client) asyncError(request wire.AsyncError, site string) error {
	m, err := find[*member](c, request.Comm, "communicator", action{name: "query", site: site})
	switch {
	case err != nil:
		return err
	case m.failure() != nil:
		return m.failure()
	case !m.isReady():
		return wire.ErrNotReady
	case m.toldErr != nil:
		return m.toldErr
	}
	for _, stranded := range m.strandedCalls() {
		if stranded.match.lostMember().loss.kind != byStall {
			m.toldErr = ccl.Errorf(ccl.ErrRemote, "%s", holdupOf(stranded).why)
			break
		}
	}
	return m.toldErr
}

// revoke cuts the member's calls short, and leaves it fit to be split, shrunk or destroyed.
func (c *client) revoke(request wire.RevokeComm, site string) error {
	m, err := c.findFormedMember(request.Comm, action{name: "revoke", site: site})
	if err != nil {
		return err
	}
	m.beginRecovery(&loss{how: "revoked the communicator", site: site, kind: byRevoke})
	return nil
}

// beginRecovery is a revoke, or the first half of a shrink that aborts. If the latter finds no call to cut short,
// the communicator stays of use, and the member is lost only when it is destroyed.
func (m *member) beginRecovery(why *loss) {
	m.comm.model.pardonDeathsIn(m.comm)
	m.toldErr = nil
	switch {
	case m.isRevoked():
	case why.kind == byShrink && !m.hasPendingCall():
		m.lossAtDestroy = why
	default:
		m.drop(why)
	}
	m.markLastCallSynced()
}
