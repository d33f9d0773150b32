package model

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// newSuiteProcess returns a program's process in the test. Its id is its connection's, and those of its ancestors are given.
func (m *machine) newSuiteProcess(test string, ancestors ...*process) *process {
	p := m.newProcess(noRank)
	lineage := []wire.Process{{PID: int(p.connection)}}
	for _, ancestor := range ancestors {
		lineage = append(lineage, wire.Process{PID: int(ancestor.connection)})
	}
	p.create(wire.Introduce{Lineage: lineage})
	p.enter(test)
	return p
}

// newSuiteRanks returns such processes, each with a stream and a communicator of them all.
func (m *machine) newSuiteRanks(size int, test string) []*process {
	var ranks []*process
	for rank := range size {
		p := m.newSuiteProcess(test)
		p.rank = rank
		p.gpu = ccl.Location(rank)
		p.streams[0] = p.create(wire.NewStream{GPU: p.gpu})
		ranks = append(ranks, p)
	}
	joinAll(ranks)
	return ranks
}

func joinAll(ranks []*process) {
	id := ranks[0].create(wire.NewID{})
	for _, p := range ranks {
		p.comms[0] = p.create(wire.Connect{ID: id, Rank: p.rank, Size: len(ranks), GPU: p.gpu})
	}
}

func (p *process) enter(test string) { p.create(wire.EnterTest{Name: test}) }

func (p *process) enqueueSum(count int) error {
	call := p.call(ccl.AllReduce)
	call.Count = count
	return p.enqueue(call)
}

func (p *process) misuseAlone() { p.do(wire.ReportMisuse{GPU: -1, Problem: "A MISTAKE"}) }

func (m *machine) titles() []string {
	var titles []string
	for _, found := range m.model.Findings() {
		titles = append(titles, finding.Title(found))
	}
	return titles
}

func TestARefusalIsAFindingOnlyOutsideATest(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	refusal := wire.ReportMisuse{GPU: -1, Problem: "REFUSED", IsRefusal: true}
	p := m.newSuiteProcess("a")
	g.Expect(p.do(refusal).Err).To(MatchError(ccl.ErrMisuse))
	g.Expect(m.titles()).To(BeEmpty())
	g.Expect(m.model.Notes()).To(And(HaveField("Remarks", HaveLen(1)), HaveField("OnlyQueried", false)))

	p.enter("")
	p.do(refusal)
	g.Expect(m.titles()).To(ConsistOf(HavePrefix("REFUSED")))
}

func TestAMismatchInItsGraceBelongsToItsOwnTestAndOnlyToThat(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	ranks := m.newSuiteRanks(3, "a")
	g.Expect(ranks[0].enqueueSum(4)).To(Succeed())
	g.Expect(ranks[1].enqueueSum(2)).To(Succeed())
	ranks[0].enter("b")
	g.Expect(ranks[0].enqueueSum(4)).To(MatchError(ccl.ErrMismatch))
	g.Expect(m.titles()).To(ConsistOf(HavePrefix("a: counts differ")))
}

func TestAnExpectationWaitsForALateRank(t *testing.T) {
	for count, want := range map[int]OmegaMatcher{2: Succeed(), 4: MatchError(ContainSubstring("did not happen"))} {
		g, m := NewWithT(t), newMachine(t, Config{Timeout: testTimeout})
		ranks := m.newSuiteRanks(2, "a")
		expectation := ranks[0].create(wire.ExpectMisuse{Text: "counts differ"})
		g.Expect(ranks[0].enqueueSum(4)).To(Succeed())
		ranks[0].send(wire.EndExpectation{Expectation: expectation})
		m.pass(testTimeout / 2)
		g.Expect(ranks[0].hasReply()).To(BeFalse())

		_ = ranks[1].enqueueSum(count)
		m.pass(testGrace)
		g.Expect(ranks[0].takeReply().Err).To(want)
		g.Expect(m.titles()).To(HaveLen(count / 4))
	}
}

func TestAnExpectationCoversItsOwnProcessAndTestAndTheirChildren(t *testing.T) {
	for name, tc := range map[string]struct {
		culprit    func(m *machine, owner *process) *process
		isExpected bool
	}{
		"itself":          {func(_ *machine, owner *process) *process { return owner }, true},
		"a child":         {func(m *machine, owner *process) *process { return m.newSuiteProcess("", owner) }, true},
		"another process": {func(m *machine, _ *process) *process { return m.newSuiteProcess("a") }, false},
		"another test's thread": {func(_ *machine, owner *process) *process {
			thread := owner.newThread()
			thread.create(wire.EnterTest{Name: "b", IsParallel: true})
			return thread
		}, false},
	} {
		g, m := NewWithT(t), newMachine(t, Config{})
		owner := m.newSuiteProcess("a")
		owner.create(wire.ExpectMisuse{})
		culprit := tc.culprit(m, owner)
		culprit.misuseAlone()
		if !tc.isExpected {
			g.Expect(m.titles()).To(HaveLen(1), name)
			continue
		}
		culprit.alloc(8)
		culprit.exit()
		g.Expect(m.titles()).To(BeEmpty(), name)
		g.Expect(m.model.Notes().Expected).To(HaveLen(1), name)
	}
}

func TestAnExpectationThatIsLeftOpenOrHasEndedExcusesNothing(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	p := m.newSuiteProcess("a")
	ended := p.create(wire.ExpectMisuse{})
	p.misuseAlone()
	p.create(wire.EndExpectation{Expectation: ended})
	p.misuseAlone()
	p.create(wire.ExpectMisuse{})
	p.exit()
	g.Expect(m.titles()).To(HaveExactElements(HavePrefix("a: A MISTAKE"), HavePrefix("a: expected misuse did not happen")))
}

func TestACallThatAMistakeLeftUnmatchedDoesNotHoldUpTheNextTest(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	ranks := m.newSuiteRanks(2, "a")
	g.Expect(ranks[0].enqueueSum(4)).To(Succeed())
	ranks[1].misuseAlone()
	for _, p := range ranks {
		p.enter("b")
	}
	joinAll(ranks)
	for _, p := range ranks {
		g.Expect(p.enqueueSum(4)).To(Succeed())
	}
	for _, p := range ranks {
		g.Expect(p.sync(0)).To(Or(Succeed(), MatchError(ccl.ErrAborted)), "the drop-in takes either for a success")
	}
	ranks[0].exit()
	g.Expect(m.titles()).To(HaveExactElements(HavePrefix("a: A MISTAKE"), HavePrefix("b: leak of the communicator")))
}

func TestOnlyAProcessThatEndsWithinTheTestOfAMistakeHasGivenUp(t *testing.T) {
	for lastTest, findings := range map[string]int{"b": 1, "": 2} {
		m := newMachine(t, Config{})
		p := m.newSuiteProcess("a")
		p.alloc(8)
		p.enter("b")
		p.misuseAlone()
		p.enter(lastTest)
		p.exit()
		NewWithT(t).Expect(m.titles()).To(HaveLen(findings))
	}
}

func TestADeadlockThatAnEarlierTestLeftBehindFailsNoSyncOfALaterOne(t *testing.T) {
	for nextTest, syncResult := range map[string]error{"a": ccl.ErrMisuse, "b": ccl.ErrAborted} {
		g, m := NewWithT(t), newMachine(t, Config{})
		ranks := m.newSuiteRanks(2, "a")
		g.Expect(ranks[0].enqueueSum(4)).To(Succeed())
		for _, p := range ranks {
			p.enter(nextTest)
		}
		ranks[1].create(wire.DestroyComm{Comm: ranks[1].comms[0]})
		g.Expect(ranks[0].sync(0)).To(MatchError(syncResult))
		g.Expect(m.titles()).To(HaveExactElements(HavePrefix("a: ")))
	}
}

func TestAWorkerGoesAlongWithItsParentIntoTheNextTest(t *testing.T) {
	m := newMachine(t, Config{})
	parent := m.newSuiteProcess("a")
	worker, stranger := m.newSuiteProcess("a", parent), m.newSuiteProcess("a")
	parent.enter("b")
	worker.misuseAlone()
	stranger.misuseAlone()
	parent.enter("c")
	worker.enter("a") // as a new thread of it does
	worker.misuseAlone()
	NewWithT(t).Expect(m.titles()).To(HaveExactElements(HavePrefix("b: "), HavePrefix("a: "), HavePrefix("c: ")))
}

func TestACallThatAChildLeftStrandedIsClearedAndItsCommunicatorIsNoLeak(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	ranks := m.newProgramRanks() // as a fixture's are, these are made outside any test
	parent, child := ranks[0], ranks[1]
	parent.enter("a")
	child.enter("a")
	g.Expect(parent.enqueueSum(4)).To(Succeed())
	child.misuseAlone()
	child.create(wire.AbortComm{Comm: child.comms[0]})
	parent.enter("b")
	g.Expect(parent.do(wire.SyncStream{Stream: parent.streams[0], Mode: wire.ModePoll}).Err).To(MatchError(ccl.ErrAborted))
	parent.create(wire.Exiting{})
	parent.exit()
	g.Expect(m.model.Findings()).To(HaveExactElements(MatchError(HavePrefix("a: ")), Not(MatchError(ContainSubstring("communicator")))))
}
