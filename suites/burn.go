package suites

import (
	"errors"
	"math"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/burn"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// burnSpecs declares the burn-in, in the largest world of a run that has asked for it.
//
// Each round is a body of its own. So the driver hears of the ranks every few seconds, and the store forgets what they said in the last.
func burnSpecs(w *World, given *settings.Settings) {
	duration := given.Burn.Duration
	if duration == 0 || w.Size() != slices.Max(w.Sizes()) {
		return
	}
	needs := []Requirement{Timed(), Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum})}
	survey := NewBody(w, func(r *Rank, _ struct{}) burn.Rank { return surveyForBurn(r, given.Sysfs) }, needs...)
	makeRound := NewBody(w, func(r *Rank, round burn.Round) burn.Result { return burnRound(r, round, given) }, needs...)

	It("every rank stays right and as fast as its peers under sustained load", func(ctx SpecContext) {
		ranks := survey.Run(ctx, struct{}{})
		b := &burning{Burn: burn.New(ranks, duration, timing.Default().Burn), run: live.From(ctx), ask: ledger.Burn(duration)}
		defer b.conclude()
		for !b.IsDone() && b.FitsIn(b.timeLeft()) {
			round := b.Next(b.timeLeft())
			began := time.Now()
			results := makeRound.Run(ctx, round)
			b.Add(round, results, time.Since(began))
			b.record()
		}
		b.hasEnded = true
		if b.found.Message != "" {
			b.fail()
		}
	})
}

// burning is a burn as it runs in the driver.
type burning struct {
	*burn.Burn
	run live.Run
	ask ledger.Ask
	// found is the judgement after the latest round.
	found burn.Judgement
	// hasEnded stays false if a round never ends: the run is interrupted, or a rank or a GPU fails.
	hasEnded bool
}

func (b *burning) timeLeft() time.Duration {
	left, isLimited := b.run.TimeLeft()
	if !isLimited {
		return math.MaxInt64
	}
	return left
}

// record has all that the latest round has shown outlast a run that is killed in the next.
func (b *burning) record() {
	before := b.found
	b.found = b.Judge()
	recorded := b.Report(b.found.Suspects)
	b.run.Describe(func(r *report.Report) {
		isEarlier := func(other report.Burn) bool { return other.Backend == recorded.Backend }
		r.Burns = append(slices.DeleteFunc(slices.Clone(r.Burns), isEarlier), recorded)
	})
	if b.found.Message != "" && b.found.Outcome != before.Outcome {
		b.run.Found(b.found.Outcome, b.found.Message)
	}
	if !slices.Equal(mapped(before.Suspects, chargeAgainst), mapped(b.found.Suspects, chargeAgainst)) {
		b.withdraw(before.Suspects)
		b.run.Accuse(b.found.Suspects)
	}
	b.run.Progress(b.Progress())
}

// withdraw takes suspects out of the report, unless an earlier spec had named them.
func (b *burning) withdraw(suspects []report.Suspect) {
	withdrawn := map[charge]bool{}
	for _, suspect := range suspects {
		withdrawn[chargeAgainst(suspect)] = true
	}
	isWithdrawn := func(listed report.Suspect) bool { return withdrawn[chargeAgainst(listed)] }
	b.run.Describe(func(r *report.Report) { r.Suspects = slices.DeleteFunc(slices.Clone(r.Suspects), isWithdrawn) })
}

// charge is a suspect with its first line of evidence, which is that of whoever named it first.
type charge struct {
	kind     report.SuspectKind
	rank     int
	evidence string
}

func chargeAgainst(suspect report.Suspect) charge {
	c := charge{kind: suspect.Kind, rank: suspect.Rank}
	if len(suspect.Evidence) > 0 {
		c.evidence = suspect.Evidence[0]
	}
	return c
}

// fail ends the spec with all that has been found.
func (b *burning) fail() {
	addMark(report.Mark{TooSlow: b.found.Outcome == verdict.TooSlow, Unhealthy: b.found.Outcome == verdict.Unhealthy})
	failInDriver(b.found.Message)
}

// conclude tells the ledger what the burn came to, however it has ended.
func (b *burning) conclude() {
	if !b.hasEnded && b.found.Message != "" { // the ledger has only the first that was found
		b.run.Found(b.found.Outcome, b.found.Message)
	}
	for _, remark := range b.Remarks() {
		b.run.Remark(remark.Kind, remark.Text)
	}
	AddReportEntry("result", b.Summary())
	addMark(report.Mark{
		Suspects:  slices.Concat(b.found.Suspects, b.found.Hosts),
		Unblamed:  b.found.Unblamed,
		Checks:    []report.Entry{b.check()},
		Attempted: []report.Ask{b.ask.Ask},
	})
}

// check is met by a burn that was whole and right. A slow rank fails the spec, and leaves no doubt of the others.
func (b *burning) check() report.Entry {
	switch {
	case b.found.Outcome == verdict.Failed:
		return b.ask.Judged(errors.New(b.Summary()))
	case b.IsWhole():
		return b.ask.Met()
	case b.hasEnded:
		return b.ask.NotChecked("the deadline left only " + b.Summary())
	default:
		return b.ask.NotChecked("it was cut short after " + b.Summary())
	}
}
