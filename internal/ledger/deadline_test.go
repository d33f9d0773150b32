package ledger_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestADeadlinePreventsAPassAndHidesNoFailure(t *testing.T) {
	const reason = "the deadline of 1m0s left no time"
	left := specOn("mock", "gathers", verdict.NotRun)
	for found, want := range map[verdict.Outcome]verdict.Status{
		verdict.Passed: verdict.NoRun, verdict.Failed: verdict.Fail, verdict.Unhealthy: verdict.Unfit, verdict.TooSlow: verdict.Unfit,
	} {
		g := NewWithT(t)
		l := completed([]ledger.Ask{ledger.Area("ops"), floor}, on("mock", found), left)
		l.OutOfTime(reason)
		g.Expect(l.Status()).To(Equal(want), string(found))
		g.Expect(l.Report().Ledger.Entries).To(And(
			ContainElement(floor.NotChecked(reason)),
			Not(ContainElement(HaveField("State", report.Met)))), string(found))
	}

	g := NewWithT(t)
	afterTheSpecs := completed(nil, on("mock", verdict.Passed))
	g.Expect(afterTheSpecs.Status()).To(Equal(verdict.Pass))
	afterTheSpecs.OutOfTime(reason)
	g.Expect(afterTheSpecs.Status()).To(Equal(verdict.NoRun))
	g.Expect(afterTheSpecs.Unchecked()).To(Equal("the ranks were not shut down: " + reason))
}
