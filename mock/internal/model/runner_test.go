package model

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

func (p *process) begin(test string) {
	p.enter(test)
	p.create(wire.BeginTest{})
}

// takeAll returns the test of each finding that the runner is given.
func (p *process) takeAll() []string {
	var tests []string
	for {
		reply := p.do(wire.TakeFinding{WithLeaks: true})
		if reply.Err == nil {
			return tests
		}
		tests = append(tests, reply.Err.Error()[:reply.Result.Number])
	}
}

func TestARunnerTakesItsOwnTestsFindingsOnceAndTheyStillStand(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	session, first, second := m.newSuiteProcess(""), m.newSuiteProcess(""), m.newSuiteProcess("")
	session.misuseAlone()
	first.begin("a")
	second.begin("b")
	m.newSuiteProcess("a", first).misuseAlone()
	m.newSuiteProcess("over", first).misuseAlone()

	g.Expect(second.takeAll()).To(BeEmpty())
	g.Expect(session.takeAll()).To(Equal([]string{"", "over"}))
	g.Expect(first.takeAll()).To(Equal([]string{"a"}))
	g.Expect(first.takeAll()).To(BeEmpty())
	g.Expect(m.model.Findings()).To(HaveLen(3))
	g.Expect(finding.NotShown(m.model.Findings())).To(BeEmpty())
}

func TestATestThatWasGivenUpIsJudgedAfreshWhenItIsRunAgain(t *testing.T) {
	g, m := NewWithT(t), newMachine(t, Config{})
	runner := m.newSuiteProcess("")
	runner.begin("a")
	runner.misuseAlone()
	g.Expect(runner.takeAll()).To(HaveLen(1))
	runner.create(wire.GiveUpTest{})
	runner.do(wire.ReportMisuse{GPU: -1, Problem: "A CONSEQUENCE"})
	g.Expect(runner.takeAll()).To(BeEmpty())

	runner.begin("a")
	runner.misuseAlone()
	g.Expect(runner.takeAll()).To(HaveLen(1))
}

func TestOnlyAnExpectedFailureWithdrawsItsFindings(t *testing.T) {
	for isExpected, left := range map[bool]int{false: 2, true: 1} {
		m := newMachine(t, Config{})
		runner := m.newSuiteProcess("")
		for _, test := range []string{"earlier", "a"} {
			runner.begin(test)
			runner.misuseAlone()
		}
		runner.create(wire.GiveUpTest{IsExpected: isExpected})
		NewWithT(t).Expect(m.model.Findings()).To(HaveLen(left))
	}
}
