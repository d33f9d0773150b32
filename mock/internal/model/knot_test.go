package model

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// awaitRecv has a new thread of the rank's wait for a send from the peer, without saying that the process is blocked.
func awaitRecv(p *process, peer int) {
	recv := p.transfer(ccl.Recv, peer-p.rank)
	_ = p.enqueue(recv)
	p.newThread().send(wire.SyncStream{Stream: recv.Stream})
}

// withPIDs gives rank N the pid N+1, and returns the pids of the ranks.
func (m *machine) withPIDs(ranks ...int) (pids []int) {
	for _, c := range m.model.clients {
		c.pid = c.jobRank + 1
	}
	for _, rank := range ranks {
		pids = append(pids, rank+1)
	}
	return pids
}

func TestOnlyProcessesThatWaitForEachOtherAreAKnot(t *testing.T) {
	const none = -1
	for name, c := range map[string]struct {
		// peers holds the rank that each waits for.
		peers   [3]int
		blocked []int
		want    string
	}{
		"each waits for the other":       {peers: [3]int{1, 0, none}, blocked: []int{0, 1}, want: "none of these calls can complete"},
		"a third waits for one that can": {peers: [3]int{1, 2, none}, blocked: []int{0, 1}},
		"one has a thread that can run":  {peers: [3]int{1, 0, none}, blocked: []int{0, 2}},
		"one is stuck on its own locks":  {peers: [3]int{1, none, none}, blocked: []int{0, 1}, want: "every thread of ranks 0-1 is blocked"},
		"all are blocked":                {peers: [3]int{1, 2, none}, blocked: []int{0, 1, 2}, want: "every thread of the program is blocked"},
		"none waits in the hub":          {peers: [3]int{none, none, none}, blocked: []int{0, 1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			g, m := NewWithT(t), newJob(t, 3, Config{})
			defer m.shutDown()
			for rank, peer := range c.peers {
				if peer != none {
					awaitRecv(m.ranks[rank], peer)
				}
			}
			m.step(Blocked{Processes: m.withPIDs(c.blocked...), Since: m.model.Pulse()})
			if c.want == "" {
				g.Expect(m.model.Findings()).To(BeEmpty())
				return
			}
			g.Expect(m.model.Findings()).To(HaveExactElements(And(MatchError(ccl.ErrDeadlock), MatchError(ContainSubstring(c.want)))))
		})
	}
}

func TestAProcessThatHasMovedOrMayMoveIsInNoKnot(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(m *machine)
		isKnot        bool
	}{
		"another process has made a call": {after: func(m *machine) { m.ranks[2].do(wire.NewID{}) }, isKnot: true},
		"it has made a call":              {after: func(m *machine) { m.ranks[1].do(wire.NewID{}) }},
		"one of its waits may end": {before: func(m *machine) {
			p := m.ranks[1].newThread()
			p.send(wire.AwaitComm{Comm: p.create(wire.Connect{ID: p.create(wire.NewID{}), Size: 2, GPU: p.gpu})})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newJob(t, 3, Config{})
			defer m.shutDown()
			awaitRecv(m.ranks[0], 1)
			awaitRecv(m.ranks[1], 0)
			if c.before != nil {
				c.before(m)
			}
			blocked := Blocked{Processes: m.withPIDs(0, 1), Since: m.model.Pulse()}
			if c.after != nil {
				c.after(m)
			}
			m.step(blocked)
			NewWithT(t).Expect(m.model.Findings()).To(HaveLen(choose(c.isKnot, 1, 0)))
		})
	}
}

func TestACancelSparesAWaitUntilTheHubHasHadItsTime(t *testing.T) {
	g, m := NewWithT(t), newJob(t, 2, Config{})
	defer m.shutDown()
	p := m.ranks[0]
	_ = p.enqueue(p.call(ccl.Barrier))
	p.startSync(0)
	m.pass(time.Second)
	p.send(wire.Cancel{After: testTimeout.Nanoseconds()})
	m.pass(testTimeout - time.Second - time.Nanosecond)
	g.Expect(p.hasReply()).To(BeFalse())
	m.pass(time.Nanosecond)
	g.Expect(p.takeReply().Err).To(MatchError(ccl.ErrTimeout))

	p.startSync(0)
	p.send(wire.Cancel{After: testTimeout.Nanoseconds()})
	_ = m.ranks[1].enqueue(m.ranks[1].call(ccl.Barrier))
	g.Expect(p.takeReply().Err).To(Succeed())
	g.Expect(m.wakeAt).To(BeZero(), "the cancel goes with its wait")
}
