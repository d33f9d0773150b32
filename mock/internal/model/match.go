package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// channel is a sequence of calls that match in order: the transfers from one rank to another, or the collectives.
type channel struct {
	from, to int
	// signal is 0, or numbers one of the signals from one rank to another, for which a one-sided call may wait.
	signal int
	// topic is that of some meetings.
	topic string
}

var (
	collectiveChannel = channel{from: -1, to: -1}
	// recoveryChannel has the splits of a communicator that was revoked, whose ranks may have stopped at different calls.
	recoveryChannel = channel{from: -2, to: -2}
)

// meetingChannel has the meetings on a topic.
func meetingChannel(topic string) channel { return channel{from: -3, to: -3, topic: topic} }

// isCollective reports whether each rank has a slot in the channel's matches.
func (c channel) isCollective() bool { return c.from < 0 }

// matchKey names a match within its communicator. The index counts the channel's calls from 0.
type matchKey struct {
	channel
	index int
}

// The slots of a transfer's match. Those of a collective's are its ranks.
const (
	sendSlot = iota
	recvSlot
	transferSlots
)

// match brings together the ranks' calls that make one collective or one transfer.
type match struct {
	comm *comm
	key  matchKey
	// serial numbers all the model's matches in the order of their opening.
	serial uint64
	// epoch is that of the client which opened it.
	epoch int
	// calls has a slot for each call, of which arrived are filled and started have started. first is the one that opened it.
	// A call that its program has aborted is over, but stays here to be compared with those that come later.
	calls            []*call
	arrived, started int
	first            *call
	// mismatched is set once its ranks are known to disagree. It will then never run.
	mismatched bool
	// inverted is set if one of its calls is queued behind a newer match.
	inverted bool
	// search is that of the last search for a deadlock that has been here.
	search searchMark
}

// String is as in `call 3 on group "world"`.
func (m *match) String() string {
	return fmt.Sprintf("call %d on group %q", m.key.index+1, m.comm.name)
}

// memberAt returns the member whose call belongs in the slot.
func (m *match) memberAt(slot int) *member {
	switch {
	case m.first.meeting != nil && m.first.meeting.ranks != nil:
		return m.comm.members[m.first.meeting.ranks[slot]]
	case m.key.isCollective():
		return m.comm.members[slot]
	case slot == sendSlot:
		return m.comm.members[m.key.from]
	default:
		return m.comm.members[m.key.to]
	}
}

// absentRanks returns the labels of the members whose calls have not come.
func (m *match) absentRanks() []int {
	var ranks []int
	for slot, c := range m.calls {
		if c == nil {
			ranks = append(ranks, m.memberAt(slot).label)
		}
	}
	return ranks
}

// nextSlot counts the call among the member's, and returns where it belongs.
func (m *member) nextSlot(c *call) (key matchKey, slot int) {
	if c.meeting != nil {
		if m.extras.attended == nil {
			m.extras.attended = map[string]int{}
		}
		key = matchKey{channel: meetingChannel(c.meeting.topic), index: m.extras.attended[c.meeting.topic]}
		m.extras.attended[c.meeting.topic]++
		return key, c.meeting.slotOf(m.rank)
	}
	if c.hostCall != "" && m.isRevoked() {
		key = matchKey{channel: recoveryChannel, index: m.recoveries}
		m.recoveries++
		return key, m.rank
	}
	if c.hostCall != "" || !c.Kind.HasPeer() {
		key = matchKey{channel: collectiveChannel, index: m.collectives}
		m.collectives++
		return key, m.rank
	}
	if m.sends == nil {
		m.sends, m.recvs = map[int]int{}, map[int]int{}
	}
	if c.Kind == ccl.Send {
		key = matchKey{channel: channel{from: m.rank, to: c.Peer}, index: m.sends[c.Peer]}
		m.sends[c.Peer]++
		return key, sendSlot
	}
	key = matchKey{channel: channel{from: c.Peer, to: m.rank}, index: m.recvs[c.Peer]}
	m.recvs[c.Peer]++
	return key, recvSlot
}

// join adds the call to its match, and checks it against what is there. It reports whether another call was there first.
func (g *comm) join(c *call) (isAwaited bool) {
	if g.err != nil { // an earlier call of the same group broke it
		c.finish(g.err)
		return false
	}
	if owner := c.client(); !owner.captures.isReplaying { // a graph's launches have a limit of their own
		owner.backlog.count(c.operation)
	}
	c.member.sufferFault(c)
	key, slot := c.member.nextSlot(c)
	m, isAwaited := g.open[key]
	if !isAwaited {
		m = g.openMatch(key, c)
	}
	m.calls[slot] = c
	m.arrived++
	c.match = m
	c.member.owed--
	m.noteOrder(c.operation)

	switch {
	case !isAwaited:
		m.checkAbsentees()
	case m.mismatched || !agree(m.first, c):
		m.noteMismatch()
	default:
		m.checkGrouped(c)
	}
	return isAwaited
}

func (g *comm) openMatch(key matchKey, first *call) *match {
	slots := transferSlots
	if key.isCollective() {
		slots = len(g.members)
	}
	if first.meeting != nil && first.meeting.ranks != nil {
		slots = len(first.meeting.ranks)
	}
	m := &match{comm: g, key: key, serial: g.model.newHandle(), epoch: first.client().epoch, calls: make([]*call, slots), first: first}
	g.open[key] = m
	for slot := range slots {
		m.memberAt(slot).owed++
	}
	return m
}

// checkGrouped fails a match that one thread has joined for two ranks in separate launches, the first of which NCCL may hold
// up for the second. In a process where several threads make calls that proves nothing: had the first been held up, a pool
// would have used another thread.
func (m *match) checkGrouped(second *call) {
	first, c := m.first, second.client()
	isOneThread := first.client() == c && c.programThreads() == 1
	if !first.mayBlock || !isOneThread || first.member == second.member || first.launch == second.launch {
		return
	}
	ranks := []int{first.member.label, second.member.label}
	err := ccl.Errorf(ccl.ErrDeadlock, "deadlock: one thread drives %s and NCCL may block it in the first call, "+
		"so both must be between ncclGroupStart and ncclGroupEnd\n  %s  %s\n  %s  %s",
		ranklist.Format(ranks...), first.member.name(), first, second.member.name(), second)
	m.fail(finding.By(err, ranks...).Titled("missing ncclGroupStart before " + first.brief()))
}

// start counts one of the calls as started. With the last, the match runs.
func (m *match) start() {
	m.started++
	if m.started < len(m.calls) {
		return
	}
	if stall := m.injectedStall(); stall > 0 {
		m.comm.model.after(stall, m.run)
		return
	}
	m.run()
}

// run makes work of the match, unless it has failed or can never complete. From then on nothing can fail it.
func (m *match) run() {
	if m.mismatched || m.comm.open[m.key] != m || m.lostMember() != nil {
		return
	}
	if err := m.findSharedGPU(); err != nil {
		m.fail(err)
		return
	}
	m.close()
	model := m.comm.model
	if m.first.hostCall != "" {
		if m.first.child != nil {
			model.formChildren(m.calls)
		}
		m.complete()
		return
	}
	clients := make([]*client, len(m.calls))
	for slot, c := range m.calls {
		clients[slot] = c.client()
	}
	model.addWork(&Work{run: matchWork(m.calls), done: m.complete}, clients...)
}

func (m *match) complete() {
	for _, c := range m.calls {
		c.member.device.activity.Calls++
		c.finish(nil)
	}
}

// close takes the match out of those that are open.
func (m *match) close() {
	delete(m.comm.open, m.key)
	if m.inverted {
		m.comm.model.inversions--
	}
}

// cancel ends the match's calls with err, if it is still open.
func (m *match) cancel(err error) {
	if m.comm.open[m.key] != m {
		return
	}
	m.close()
	for slot, c := range m.calls {
		switch {
		case c == nil:
			m.memberAt(slot).owed--
		case !c.over:
			c.finish(err)
		}
	}
}

// withdraw ends the part in the match of a member that has departed. Any other rank that is in it, or comes to it later, fails.
func (m *match) withdraw(gone *member, departed error) {
	own := 0
	for _, c := range m.calls {
		if c != nil && c.member == gone && !c.over {
			own++
		}
	}
	switch {
	case own == 0 || m.comm.err != nil:
	case own == m.arrived && !m.mismatched:
		m.cancel(ccl.Errorf(ccl.ErrAborted, "%s was cut short: %s", m.first, departed.Error()))
	default:
		m.fail(fmt.Errorf("%w while %s was pending", departed, m))
	}
}

// fail fails the match's communicator. Any known mismatch is reported first, since a rank may have departed because of that.
func (m *match) fail(err error) {
	m.comm.model.reportMismatches()
	if m.comm.err == nil {
		m.comm.fail(m.comm.record(err))
	}
}
