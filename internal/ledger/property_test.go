package ledger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// event is something that happens in a run. What it means for the verdict is stated here, and not taken from the ledger.
type event struct {
	name  string
	apply func(*ledger.Ledger)
	// isWrongData events must end in status 1, and spoils events in anything but a pass.
	isWrongData, spoils bool
	// meets is what it checks of the things that can be asked for.
	meets []ledger.Ask
}

var canBeAsked = []ledger.Ask{ledger.Backend("mock"), ledger.Backend("gloo"), floor, ledger.Baseline("old.json"), ledger.GPUs(8)}

func drawEvent(random *rand.Rand) event {
	backend := []string{"mock", "gloo"}[random.IntN(2)]
	text := fmt.Sprint(backend, " spec ", random.IntN(3)) // few, so that retries meet their findings
	measured := canBeAsked[2+random.IntN(3)]
	ends := func(outcome verdict.Outcome, checks ...report.Entry) func(*ledger.Ledger) {
		return func(l *ledger.Ledger) { l.End(specOn(backend, text, outcome, checks...)) }
	}
	finds := func(outcome verdict.Outcome) func(*ledger.Ledger) {
		return func(l *ledger.Ledger) { l.Found(specOn(backend, text, outcome)) }
	}
	itsBackend := []ledger.Ask{ledger.Backend(backend)}
	harmless := []event{
		{name: "a pass, or a retry that passes", apply: ends(verdict.Passed), meets: itsBackend},
		{name: "a measurement", apply: ends(verdict.Passed, measured.Met()), meets: append(itsBackend, measured)},
		{name: "a known defect", apply: ends(verdict.KnownDefect), meets: itsBackend},
		{name: "a known failure", apply: ends(verdict.KnownFailure)},
		{name: "a skip", apply: ends(verdict.Skipped)},
		{name: "an unsupported spec", apply: ends(verdict.Unsupported)},
		{name: "no room", apply: ends(verdict.TooLarge)},
	}
	harmful := []event{
		{name: "wrong data is found", apply: finds(verdict.Failed), isWrongData: true},
		{name: "a spec fails", apply: ends(verdict.Failed), isWrongData: true},
		{name: "a figure is found slow", apply: finds(verdict.TooSlow)},
		{name: "an unhealthy GPU", apply: ends(verdict.Unhealthy)},
		{name: "ranks cannot start", apply: ends(verdict.Unavailable)},
		{name: "a spec is passed over", apply: ends(verdict.NotRun)},
		{name: "a limit is missed", apply: func(l *ledger.Ledger) {
			l.Ask(measured)
			l.Check(measured.Judged(errors.New("too little")))
		}},
		{name: "a limit cannot be checked", apply: func(l *ledger.Ledger) {
			l.Ask(measured)
			l.Check(measured.NotChecked("no room"))
		}},
		{name: "a signal", apply: func(l *ledger.Ledger) { l.CutShort("interrupted") }},
		{name: "a lost host", apply: func(l *ledger.Ledger) {
			l.Accuse(report.Suspect{Kind: report.BadHost, Host: "node2"})
			l.CutShort("lost node2")
		}},
		{name: "a report cannot be written", apply: func(l *ledger.Ledger) { l.Fail(verdict.NoRun, "the disk is full") }},
	}
	if random.IntN(12) > 0 {
		return harmless[random.IntN(len(harmless))]
	}
	e := harmful[random.IntN(len(harmful))]
	e.spoils = true
	return e
}

// run is what was asked for, and what then happens in some order.
type run struct {
	asks       []ledger.Ask
	events     []event
	isComplete bool
}

func drawRun(random *rand.Rand) run {
	r := run{asks: slices.Clone(canBeAsked[:2]), isComplete: random.IntN(10) > 0}
	for _, ask := range canBeAsked[2:] {
		if random.IntN(3) == 0 {
			r.asks = append(r.asks, ask)
		}
	}
	for range random.IntN(30) {
		r.events = append(r.events, drawEvent(random))
	}
	return r
}

func (r run) deservesAPass() bool {
	isMet := func(ask ledger.Ask) bool {
		return slices.ContainsFunc(r.events, func(e event) bool { return slices.Contains(e.meets, ask) })
	}
	isUnmet := func(ask ledger.Ask) bool { return !isMet(ask) }
	return r.isComplete && !slices.ContainsFunc(r.asks, isUnmet) && !slices.ContainsFunc(r.events, func(e event) bool { return e.spoils })
}

// play applies the events in a random order, and fails if the status is ever a pass too early or forgets wrong data.
func (r run) play(t *testing.T, random *rand.Rand) *ledger.Ledger {
	l := &ledger.Ledger{}
	l.Ask(ledger.Specs())
	l.Ask(r.asks...)
	var story []string
	hasWrongData := false
	for _, i := range random.Perm(len(r.events)) {
		e := r.events[i]
		e.apply(l)
		story = append(story, e.name)
		hasWrongData = hasWrongData || e.isWrongData
		if status := l.Status(); status == verdict.Pass || hasWrongData != (status == verdict.Fail) {
			t.Fatalf("the status is %d in a run that goes on, after: %s", status, strings.Join(story, "; "))
		}
	}
	if r.isComplete {
		l.Complete()
	}
	if status := l.Status(); (status == verdict.Pass) != r.deservesAPass() || hasWrongData != (status == verdict.Fail) {
		t.Fatalf("the status is %d for %v, after: %s", status, r.asks, strings.Join(story, "; "))
	}
	return l
}

func TestNoOrderOfEventsTurnsAFailureOrAnUncheckedEntryIntoAPass(t *testing.T) {
	const runs, orders = 1500, 4
	g := NewWithT(t)
	statuses := map[verdict.Status]int{}
	for seed := range uint64(runs) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := drawRun(random)
		first := r.play(t, random)
		for range orders - 1 {
			g.Expect(r.play(t, random).Status()).To(Equal(first.Status()), "seed %d, in another order", seed)
		}
		statuses[first.Status()]++
		if statuses[first.Status()] <= 5 {
			expectReportsToAgree(t, first)
		}
	}
	g.Expect(statuses).To(And(HaveLen(4), HaveEach(BeNumerically(">", runs/50))), "the runs must cover every way to end")
}

func expectReportsToAgree(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(report.Write(dir, new(l.Report()))).To(Succeed())
	passed := l.Status() == verdict.Pass
	saved, err := report.Read(dir)
	g.Expect(saved, err).To(HaveField("ExitStatus", l.Status()))
	saysPass := saved.Verdict == report.Pass
	g.Expect(saysPass).To(Equal(passed))
	for name, green := range map[string]string{"junit.xml": `failures="0" errors="0"`, "report.html": "<h1>Passed</h1>"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Contains(string(text), green)).To(Equal(passed), name)
	}
}
