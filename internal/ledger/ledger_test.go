package ledger_test

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// specOn returns a spec of area ops that ran on two ranks.
func specOn(backend, text string, outcome verdict.Outcome, checks ...report.Entry) ledger.Spec {
	return ledger.Spec{
		Result: verdict.Spec{Backend: backend, Ranks: 2, Areas: []string{"ops"}, Text: text, Outcome: outcome, Ran: verdict.Platform{Ranks: 2}},
		Entry:  report.Spec{Backend: backend, Text: text, Outcome: outcome, Message: "it was " + string(outcome)},
		Marks:  []report.Mark{{Checks: checks}},
	}
}

func on(backend string, outcome verdict.Outcome, checks ...report.Entry) ledger.Spec {
	return specOn(backend, "sums", outcome, checks...)
}

func completed(asks []ledger.Ask, specs ...ledger.Spec) *ledger.Ledger {
	l := &ledger.Ledger{}
	l.Ask(ledger.Specs())
	l.Ask(asks...)
	for _, spec := range specs {
		l.End(spec)
	}
	l.Complete()
	return l
}

var floor = ledger.Floor(settings.Floor{Call: "reduce", GBps: 5})

func TestOnlyARunThatMetEveryEntryPasses(t *testing.T) {
	passed := on("mock", verdict.Passed)
	inDriver := passed
	inDriver.Result.Ran = verdict.Platform{}
	declined := on("mock", verdict.NotRun)
	declined.Result.Declined = true
	missed := floor.Judged(errors.New("4 is below 5"))
	knownToFailIt := on("mock", verdict.KnownFailure, ledger.Timing("reduce").NotChecked("it hung"))
	knownToFailIt.Marks[0].Attempted = []report.Ask{ledger.Timing("reduce").Ask}
	type asks = []ledger.Ask
	type specs = []ledger.Spec
	var reasons []string
	for _, tc := range []struct {
		name string
		asks
		specs
		want verdict.Status
	}{
		{"passed", nil, specs{passed, on("mock", verdict.Skipped), on("mock", verdict.Unsupported), on("mock", verdict.TooLarge)}, verdict.Pass},
		{"failed", nil, specs{passed, on("mock", verdict.Failed), on("gloo", verdict.Unavailable)}, verdict.Fail},
		{"no rank ran", nil, specs{inDriver}, verdict.NoRun},
		{"nothing selected", asks{ledger.Backend("mock")}, nil, verdict.NoRun},
		{"all skipped", nil, specs{on("mock", verdict.Skipped)}, verdict.NoRun},
		{"one backend checked nothing", nil, specs{passed, on("gloo", verdict.Unsupported)}, verdict.NoRun},
		{"one backend is all known to fail", nil, specs{passed, on("gloo", verdict.KnownFailure)}, verdict.NoRun},
		{"one backend could not start", nil, specs{on("mock", verdict.TooSlow), on("gloo", verdict.Unavailable)}, verdict.NoRun},
		{"a known defect alone", nil, specs{on("mock", verdict.KnownDefect)}, verdict.Pass},
		{"the library declined one", nil, specs{passed, declined}, verdict.Pass},
		{"the library declined all", nil, specs{declined}, verdict.NoRun},
		{"a spec was never tried", nil, specs{passed, on("mock", verdict.NotRun)}, verdict.NoRun},
		{"two were", nil, specs{passed, on("mock", verdict.NotRun), on("mock", verdict.NotRun)}, verdict.NoRun},
		{"all that was named", asks{ledger.Backend("mock"), ledger.Ranks(2), ledger.Area("ops")}, specs{passed}, verdict.Pass},
		{"what no spec has", asks{ledger.Backend("gloo"), ledger.Ranks(4), ledger.Area("health")}, specs{passed}, verdict.NoRun},
		{"a floor met", asks{floor}, specs{on("mock", verdict.Passed, floor.Met())}, verdict.Pass},
		{"a floor never measured", asks{floor}, specs{passed}, verdict.NoRun},
		{"a floor met in one world only", asks{floor}, specs{on("mock", verdict.Passed, floor.NotChecked("no room"), floor.Met())}, verdict.NoRun},
		{"a floor missed", asks{floor}, specs{on("mock", verdict.TooSlow, floor.Met(), missed)}, verdict.Unfit},
		{"a floor that is known to be missed", asks{floor}, specs{passed, on("mock", verdict.KnownFailure, missed)}, verdict.Pass},
		{"a call that is known to fail", asks{ledger.Timing("reduce")}, specs{passed, knownToFailIt}, verdict.Pass},
		{"a floor behind a known failure", asks{floor}, specs{passed, on("mock", verdict.KnownFailure)}, verdict.NoRun},
	} {
		l := completed(tc.asks, tc.specs...)
		NewWithT(t).Expect(l.Status()).To(Equal(tc.want), tc.name)
		if reason := l.Report().Reason; reason != "" {
			reasons = append(reasons, "# "+tc.name+"\n"+reason)
		}
	}
	golden.Failure(t, "reasons", strings.Join(reasons, "\n"))
}

func TestASpecEndsNoBetterThanItsGravestFinding(t *testing.T) {
	for ending, want := range map[verdict.Outcome]string{
		verdict.Passed:  "it was failed\nit passed when it was tried again, which does not undo that",
		verdict.NotRun:  "it was failed",
		verdict.TooSlow: "it was failed",
	} {
		g := NewWithT(t)
		l := &ledger.Ledger{}
		l.Found(on("mock", verdict.Failed))
		l.Found(on("mock", verdict.TooSlow))
		g.Expect(l.Checkpoint().Specs).To(BeEmpty())
		g.Expect(l.Report().Specs).To(ConsistOf(HaveField("Outcome", verdict.Failed)), "if it never ends")
		g.Expect(l.End(on("mock", ending))).To(And(HaveField("Outcome", verdict.Failed), HaveField("Message", want)))
		g.Expect(l.Report()).To(And(HaveField("Specs", HaveLen(1)), HaveField("Ledger.Findings", HaveLen(2))))
	}
}
