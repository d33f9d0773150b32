//go:build linux

package dropin

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

func TestARankThatIsOnlyLateIsNotAccused(t *testing.T) {
	t.Parallel()
	NewWithT(t).Expect(run(t, nil, compile(t, "testdata/late.c"), "threads")).To(MatchRegexp(`^(rank \d is right\n){2}$`))
}

// The rank waits for nothing in the hub, so the timeout can be tiny.
func TestARankThatOutlivesTheProgramIsEndedAndNamed(t *testing.T) {
	t.Parallel()
	_, err := run(t, ccl.Settings{"timeout": "20ms"}, "sh", "-c", `("$0" hang 2>/dev/null &) | head -1`, compile(t, "testdata/runtime.c"))
	NewWithT(t).Expect(err).To(MatchError(ccl.ErrMisuse))
	expectGoldenFindings(t, "outlives", err)
}

var (
	errMistake = ccl.Errorf(ccl.ErrMismatch, "THE MISTAKE")
	errLeak    = ccl.Errorf(ccl.ErrLeak, "THE LEAK")
	errKilled  = errors.New("killed")
)

// fakeRun plays both the hub and the program to a watcher. The program has one process, with one thread.
type fakeRun struct {
	// These say what the watcher sees. isBusy has it make calls, and isRestless has its blocked thread run between looks.
	findings                                 []error
	isWaiting, isBlocked, isRestless, isBusy bool
	suite                                    model.Suite
	// isOrphan has the program's own process exit at once, and leave its rank behind.
	isOrphan, isComputing bool
	// runsFor is how long the program takes to exit by itself, or 0 if it never does.
	runsFor time.Duration

	// These are what the watcher has done.
	said         []string
	stallsBroken int

	start  time.Time
	looks  int
	ended  chan struct{}
	finish func()
}

func (s *fakeRun) Pulse() model.Pulse {
	s.looks++
	var pulse model.Pulse
	if s.isBusy {
		pulse.Progress = s.looks
	}
	select {
	case <-s.ended:
		return pulse
	default:
	}
	pulse.Processes = []int{1}
	if s.isWaiting {
		pulse.Waiting = []model.Thread{{PID: 1, ID: 1}}
	}
	return pulse
}

func (s *fakeRun) Findings() []error { return s.findings }

func (s *fakeRun) Suite() model.Suite { return s.suite }

func (s *fakeRun) cpuTime() time.Duration {
	if s.isComputing {
		return time.Since(s.start)
	}
	return 0
}

func (s *fakeRun) BreakStall(model.Pulse) {
	s.stallsBroken++
	s.finish()
}

func (s *fakeRun) Abandon(string) { s.findings = append(s.findings, errMistake) }

func (s *fakeRun) wait() error {
	if s.runsFor > 0 {
		time.AfterFunc(s.runsFor, s.finish)
	}
	if !s.isOrphan {
		<-s.ended
	}
	return nil
}

func (s *fakeRun) blockedThreads(model.Pulse, bool) sleepCounts {
	switch {
	case !s.isBlocked:
		return nil
	case s.isRestless:
		return sleepCounts{{PID: 1, ID: 1}: s.looks}
	default:
		return sleepCounts{{PID: 1, ID: 1}: 1}
	}
}

// end makes a further finding, as the death of a rank does.
func (s *fakeRun) end() {
	s.findings = append(s.findings, errKilled)
	s.finish()
}

func (s *fakeRun) say(text string) { s.said = append(s.said, text) }

const fakeTimeout = time.Minute

// watch returns the watcher's findings, and how long the program lasted. The user interrupts it after an hour.
func (s *fakeRun) watch(t *testing.T) (findings []error, lasted time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		s.ended = make(chan struct{})
		s.finish = sync.OnceFunc(func() { close(s.ended) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		defer context.AfterFunc(ctx, s.finish)()
		s.start = time.Now()
		w := newWatcher(s, s, fakeTimeout, timing.Default().Program)
		NewWithT(t).Expect(w.watch(ctx)).To(Succeed())
		findings = w.findings()
		lasted = time.Since(s.start)
	})
	return findings, lasted
}

func TestAProgramThatHangsAfterItsMistakeIsEnded(t *testing.T) {
	g := NewWithT(t)
	silent := &fakeRun{findings: []error{errMistake, errLeak}}
	findings, lasted := silent.watch(t)
	g.Expect(findings).To(ConsistOf(errMistake))
	g.Expect(lasted).To(BeNumerically("~", fakeTimeout, time.Second))
	golden.Failure(t, "silent-after-mistake", strings.Join(silent.said, "\n"))

	stuck := &fakeRun{findings: []error{errMistake}, isBlocked: true}
	findings, lasted = stuck.watch(t)
	g.Expect(findings).To(ConsistOf(errMistake))
	g.Expect(lasted).To(BeNumerically("<", time.Second))
	golden.Failure(t, "stuck-after-mistake", strings.Join(stuck.said, "\n"))
}

func TestAProgramThatCanGoOnIsLeftAlone(t *testing.T) {
	for name, s := range map[string]*fakeRun{
		"silent, with no mistake":       {},
		"blocked, and not in the hub":   {isBlocked: true},
		"waiting for a thread at work":  {isWaiting: true},
		"blocked, but never for long":   {isWaiting: true, isBlocked: true, isRestless: true},
		"making calls, and leaking too": {isBusy: true, isBlocked: true, isWaiting: true, findings: []error{errLeak}},
	} {
		s.runsFor = 2 * fakeTimeout
		findings, lasted := s.watch(t)
		NewWithT(t).Expect(lasted).To(Equal(s.runsFor), name)
		NewWithT(t).Expect(findings).NotTo(ContainElement(errKilled), name)
		NewWithT(t).Expect(s.said).To(BeEmpty(), name)
	}
}

func TestASuiteIsEndedOnlyIfItCannotGoOn(t *testing.T) {
	g := NewWithT(t)
	slow := &fakeRun{findings: []error{errMistake}, suite: model.Suite{IsSuite: true}, runsFor: 3 * fakeTimeout}
	findings, lasted := slow.watch(t)
	g.Expect(findings).To(ConsistOf(errMistake))
	g.Expect(lasted).To(Equal(slow.runsFor))
	g.Expect(slow.said).To(HaveExactElements("THE MISTAKE", ContainSubstring("is left to run")))

	stuck := &fakeRun{suite: model.Suite{IsSuite: true, HasExpectedMistake: true}, isBlocked: true}
	findings, lasted = stuck.watch(t)
	g.Expect(findings).To(ConsistOf(MatchError(ccl.ErrDeadlock)))
	g.Expect(lasted).To(BeNumerically("<", time.Second))
}

func TestARunnerIsLeftToShowAMistakeUnlessItsTestFallsSilent(t *testing.T) {
	shown := &finding.Error{Err: errMistake, IsShown: true}
	for name, tc := range map[string]struct {
		found   error
		runsFor time.Duration
		said    int
	}{
		"not yet shown": {errMistake, fakeTimeout / 2, 0},
		"never shown":   {errMistake, 3 * fakeTimeout, 2},
		"shown":         {shown, 3 * fakeTimeout, 0},
	} {
		s := &fakeRun{findings: []error{tc.found}, suite: model.Suite{IsSuite: true, HasRunner: true}, runsFor: tc.runsFor}
		findings, lasted := s.watch(t)
		NewWithT(t).Expect(findings).To(ConsistOf(tc.found), name)
		NewWithT(t).Expect(lasted).To(Equal(tc.runsFor), name)
		NewWithT(t).Expect(s.said).To(HaveLen(tc.said), name)
	}
}

func TestARankThatOutlivesTheProgramMayCompute(t *testing.T) {
	g := NewWithT(t)
	computing := &fakeRun{isOrphan: true, isComputing: true, runsFor: 3 * fakeTimeout}
	findings, lasted := computing.watch(t)
	g.Expect(findings).To(BeEmpty())
	g.Expect(lasted).To(BeNumerically("~", computing.runsFor, time.Second))

	findings, lasted = (&fakeRun{isOrphan: true}).watch(t)
	g.Expect(findings).To(ConsistOf(errMistake))
	g.Expect(lasted).To(BeNumerically("~", fakeTimeout, time.Second))
}

func TestAMistakeHidesOnlyTheLeaksThatItMayHaveCaused(t *testing.T) {
	in := func(test string, err error) error { return finding.By(err).In(test) }
	mistake, otherLeak := in("a", errMistake), in("b", errLeak)
	findings, _ := (&fakeRun{findings: []error{in("a", errLeak), mistake, otherLeak, errLeak}, runsFor: time.Second}).watch(t)
	NewWithT(t).Expect(findings).To(Equal([]error{mistake, otherLeak}))

	findings, _ = (&fakeRun{findings: []error{errMistake, otherLeak}, runsFor: time.Second}).watch(t)
	NewWithT(t).Expect(findings).To(Equal([]error{errMistake}))
}

func TestAMistakeIsToldOnlyIfTheProgramGoesOn(t *testing.T) {
	brief := &fakeRun{findings: []error{errMistake}, isBusy: true, runsFor: timing.Default().Program.TellAfter / 2}
	brief.watch(t)
	NewWithT(t).Expect(brief.said).To(BeEmpty())

	long := &fakeRun{findings: []error{errMistake}, isBusy: true, runsFor: 2 * fakeTimeout}
	_, lasted := long.watch(t)
	NewWithT(t).Expect(long.said).To(Equal([]string{"THE MISTAKE"}))
	NewWithT(t).Expect(lasted).To(Equal(long.runsFor))
}

func TestAStallIsBrokenAtOnce(t *testing.T) {
	stalled := &fakeRun{isWaiting: true, isBlocked: true}
	_, lasted := stalled.watch(t)
	NewWithT(t).Expect(stalled.stallsBroken).To(Equal(1))
	NewWithT(t).Expect(lasted).To(BeNumerically("<", time.Second))
}

func TestAnInterruptedProgramIsNotBlamedForWhatItLeaves(t *testing.T) {
	interrupted := &fakeRun{findings: []error{errLeak}}
	findings, _ := interrupted.watch(t)
	NewWithT(t).Expect(findings).To(BeEmpty())
	NewWithT(t).Expect(interrupted.findings).To(ContainElement(errKilled), "its other processes are ended too")
}
