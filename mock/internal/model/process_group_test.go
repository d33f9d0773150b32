package model

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

const groupTimeout = 5 * testTimeout

// newProcessGroup returns a framework's processes. Each has two streams, and two process groups of all the ranks.
func newProcessGroup(t *testing.T, size int) (*machine, []*process) {
	m := newMachine(t, Config{Timeout: testTimeout})
	for rank := range size {
		p := m.newProcess(noRank)
		p.rank = rank
		p.file = "train.py"
		for i := range p.comms {
			group := wire.ProcessGroup{Name: fmt.Sprint("pg", i), Timeout: int64(groupTimeout)}
			p.comms[i] = p.create(wire.JoinGroup{Address: group.Name, Group: group, Rank: rank, Size: size, JobRank: rank})
			p.streams[i] = p.create(wire.NewStream{IsOfFramework: true})
		}
		m.ranks = append(m.ranks, p)
	}
	m.makePrograms()
	return m, m.ranks
}

func wordsOf(name, detail string) wire.Words {
	return wire.Words{Name: name, Text: name + "(" + detail + ")", DType: "int32", Shape: detail}
}

func (p *process) callInWords(kind ccl.Kind, shape string) wire.Call {
	call := p.transfer(kind, 1)
	call.Words = wordsOf("op", shape)
	return call
}

func TestRanksMustAgreeOnAShapeUnlessATransferIsFlat(t *testing.T) {
	cases := []struct {
		kinds   [2]ccl.Kind
		second  string
		isWrong bool
	}{
		{[2]ccl.Kind{ccl.AllReduce, ccl.AllReduce}, "2, 2", false},
		{[2]ccl.Kind{ccl.AllReduce, ccl.AllReduce}, "4", true},
		{[2]ccl.Kind{ccl.Send, ccl.Recv}, "", false},
		{[2]ccl.Kind{ccl.Send, ccl.Recv}, "4, 1", true},
	}
	for _, tc := range cases {
		g := NewWithT(t)
		m, ranks := newProcessGroup(t, 2)
		g.Expect(ranks[0].enqueue(ranks[0].callInWords(tc.kinds[0], "2, 2"))).To(Succeed())
		g.Expect(ranks[1].enqueue(ranks[1].callInWords(tc.kinds[1], tc.second))).To(Succeed())
		if tc.isWrong {
			g.Expect(m.model.Findings()).To(HaveExactElements(MatchError(MatchRegexp(`"pg0": the shape differs\n  rank 0  op\(2, 2\)  train.py`))))
		} else {
			g.Expect(ranks[0].sync(0)).To(Succeed())
		}
	}
}

func TestRanksThatChooseOneGPUAreNamed(t *testing.T) {
	for _, last := range []ccl.Location{2, 1} {
		m, ranks := newProcessGroup(t, 3)
		for _, p := range ranks {
			p.send(wire.UseGPU{Comm: p.comms[0], GPU: min(ccl.Location(p.rank), last), Peer: -1, Words: wordsOf("op", "")})
		}
		if last == 2 {
			NewWithT(t).Expect(ranks[0].takeReply().Err).To(Succeed())
		} else {
			NewWithT(t).Expect(m.model.Findings()).To(HaveExactElements(MatchError(HavePrefix(`ranks 1-2 of group "pg0" use one GPU`))))
		}
	}
}

func TestASubgroupNeedsOnlyItsMembers(t *testing.T) {
	g := NewWithT(t)
	_, ranks := newProcessGroup(t, 3)
	request := wire.NewSubgroup{Group: wire.ProcessGroup{Name: "pair"}, Ranks: []wire.GroupRank{{Rank: 2}, {Rank: 0}}, Words: wordsOf("new_group", "")}
	var last uint64
	for _, p := range []*process{ranks[0], ranks[2]} {
		request.Comm = p.comms[0]
		last = p.create(request)
	}
	g.Expect(ranks[2].do(wire.AwaitComm{Comm: last}).Result.Comm).To(Equal(wire.CommInfo{Rank: 0, Size: 2}))

	request.Comm = ranks[1].comms[0]
	g.Expect(ranks[1].do(request).Err).To(MatchError(ContainSubstring("[2 0] are not distinct ranks")))
}

func TestAGroupThatOneRankNeverCreatesIsNamedAtItsDestroy(t *testing.T) {
	for _, isSkipped := range []bool{false, true} {
		m, ranks := newProcessGroup(t, 2)
		for _, p := range ranks {
			if p.rank == 0 || !isSkipped {
				p.create(wire.AnnounceGroup{Comm: p.comms[0], Terms: "[0]", Words: wordsOf("new_group", "[0]")})
			}
			p.send(wire.DestroyComm{Comm: p.comms[0]})
		}
		if isSkipped {
			NewWithT(t).Expect(ranks[0].takeReply().Err).To(MatchError(ContainSubstring("rank 1  destroyed the process group without")))
		} else {
			NewWithT(t).Expect(m.model.Findings()).To(BeEmpty())
		}
	}
}

func TestConcurrentTransfersWaitOnlyForTheStreamsThatTheyAreToldOf(t *testing.T) {
	for _, isOrdered := range []bool{false, true} {
		m, ranks := newProcessGroup(t, 2)
		for _, p := range ranks {
			recv, send := p.callInWords(ccl.Recv, ""), p.callInWords(ccl.Send, "")
			recv.Comm, send.Comm, send.Stream = p.comms[p.rank], p.comms[1-p.rank], p.streams[1]
			first, second := p.group(recv), p.group(send)
			first.IsConcurrent, second.IsConcurrent = true, true
			if isOrdered {
				second.After = []wire.EarlierStream{{Stream: p.streams[0]}}
			}
			p.create(first)
			p.create(second)
		}
		if isOrdered {
			NewWithT(t).Expect(m.model.Findings()).To(HaveExactElements(MatchError(ccl.ErrDeadlock)))
		} else {
			NewWithT(t).Expect(ranks[0].sync(0)).To(Succeed())
		}
	}
}

func TestAWaitOnAProcessGroupLastsWhileTheProgramComputesUpToItsOwnTimeout(t *testing.T) {
	for _, computesFor := range []time.Duration{0, 2 * testTimeout, 2 * groupTimeout} {
		m, ranks := newProcessGroup(t, 2)
		NewWithT(t).Expect(ranks[0].enqueue(ranks[0].callInWords(ccl.AllReduce, "4"))).To(Succeed())
		ranks[0].startSync(0)
		var waited time.Duration
		for ; !ranks[0].hasReply(); waited += testTimeout / 4 {
			if waited < computesFor {
				m.step(Computing{})
			}
			m.pass(testTimeout / 4)
		}
		NewWithT(t).Expect(ranks[0].takeReply().Err).To(MatchError(wire.ErrHang))
		NewWithT(t).Expect(waited).To(Equal(min(computesFor+testTimeout, groupTimeout)))
	}
}

func TestAProcessGroupIsALeakOnlyOfARankThatSucceeds(t *testing.T) {
	for status, leaks := range []int{1, 0} {
		m, ranks := newProcessGroup(t, 1)
		ranks[0].create(wire.Exiting{Status: status})
		ranks[0].exit()
		NewWithT(t).Expect(m.model.Findings()).To(HaveLen(leaks))
	}
}

func TestARankThatAProcessGroupHasLostGivesTheOthersAnErrorAndNoFinding(t *testing.T) {
	g := NewWithT(t)
	m, ranks := newProcessGroup(t, 2)
	g.Expect(ranks[0].enqueue(ranks[0].callInWords(ccl.AllReduce, "4"))).To(Succeed())
	ranks[0].startSync(0)
	ranks[1].exit()
	m.pass(testTimeout)
	g.Expect(ranks[0].takeReply().Err).To(MatchError(ccl.ErrRemote))
	g.Expect(m.model.Findings()).To(BeEmpty())
}
