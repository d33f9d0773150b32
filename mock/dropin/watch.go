package dropin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// watchedHub is what a watcher needs of the hub.
type watchedHub interface {
	Pulse() model.Pulse
	Findings() []error
	Suite() model.Suite
	BreakStall(since model.Pulse)
	Abandon(mistake string)
}

// watchedProgram is what a watcher needs of the program.
type watchedProgram interface {
	// wait waits for the program's own process, and returns what cmd.Wait does.
	wait() error
	// blockedThreads returns the program's threads if each waits in the hub or for another, and otherwise nil.
	// With heedsSignals it also returns nil if a handler might wake one, as that of a test's own time limit does.
	blockedThreads(pulse model.Pulse, heedsSignals bool) sleepCounts
	// cpuTime is how long the threads that the program now has have run for.
	cpuTime() time.Duration
	// end stops every process of the program.
	end()
	// say tells the user something while the program runs.
	say(text string)
}

// watcher sees to it that a program which the mock has stopped, or would stop, does not hang outside the mock instead.
// Time away from the mock is no hang in a test suite, whose next test may be slow: that is ended only when it provably cannot go on.
type watcher struct {
	hub     watchedHub
	program watchedProgram
	// timeout is how long a program that is in trouble may make no call.
	timeout time.Duration
	timing  timing.Program
	clock   awake.Clock
	// alsoAtEachLook, if set, is called before each look.
	alsoAtEachLook func()

	// hasExited is about the program's own process. Its ranks may outlive that.
	hasExited bool
	// pulse is what the last look saw of the hub, which has not changed since quietSince.
	pulse      model.Pulse
	quietSince time.Time
	// cpuTime is the program's at quietSince, once its own process has exited. It is nil until it has been read.
	cpuTime *time.Duration
	// blocked is what the last look saw of the threads, if all were blocked.
	blocked sleepCounts
	// told counts the mistakes that have been printed. Until allToldAt, that was all of them.
	told      int
	allToldAt time.Time
	// hasToldOfSilence is set once the user has heard that a suite is silent after a mistake.
	hasToldOfSilence bool
	// Cutting a program short makes more findings, so finalFindings holds those from before.
	isCutShort    bool
	finalFindings []error
}

func newWatcher(hub watchedHub, program watchedProgram, timeout time.Duration, limits timing.Program) *watcher {
	w := &watcher{hub: hub, program: program, timeout: timeout, timing: limits}
	w.quietSince = w.clock.Now()
	w.allToldAt = w.quietSince
	return w
}

// watch waits for the program, and for any ranks that outlive its own process. It returns what cmd.Wait does.
// When ctx ends, the command's own cancellation must end that process, and watch then ends the rest.
func (w *watcher) watch(ctx context.Context) error {
	exits := make(chan error)
	go func() { exits <- w.program.wait() }()
	looks := time.NewTicker(w.timing.Look)
	defer looks.Stop()
	interrupted := ctx.Done()

	var waitErr error
	for !w.isOver() {
		select {
		case waitErr = <-exits:
			w.hasExited = true
			looks.Reset(w.timing.LookAfterExit)
		case <-interrupted:
			w.freezeFindings()
			interrupted = nil
		case <-looks.C:
			w.look()
		}
	}
	if ctx.Err() != nil {
		w.cutShort()
	}
	return waitErr
}

func (w *watcher) isOver() bool {
	return w.hasExited && (w.isCutShort || len(w.hub.Pulse().Processes) == 0)
}

// look acts on a program that can go no further, or that is in trouble and has long been silent.
func (w *watcher) look() {
	if w.alsoAtEachLook != nil && !w.isCutShort {
		w.alsoAtEachLook()
	}
	if w.isCutShort {
		return
	}
	now := w.clock.Now() // the clock must be read at every look
	earlier := w.pulse
	w.pulse = w.hub.Pulse()
	mistakes := withoutLeaks(w.hub.Findings())
	suite := w.hub.Suite()
	if !suite.HasRunner {
		w.tell(mistakes)
	}
	if w.pulse.Progress != earlier.Progress {
		w.quietSince = now
		w.blocked = nil
		w.cpuTime = nil
		return
	}

	hasErred := len(mistakes) > 0
	isWaiting := len(w.pulse.Waiting) > 0
	isStuck := w.checkStuck(isWaiting || hasErred || suite.HasExpectedMistake, suite.IsSuite && !isWaiting)
	if !hasErred {
		w.excuseSlowRanks(now)
	}
	isSilent := !isWaiting && len(w.pulse.Processes) > 0 && now.Sub(w.quietSince) > w.timeout
	switch {
	case isStuck && isWaiting:
		w.hub.BreakStall(w.pulse)
	case isStuck:
		w.program.say("ending the program, whose threads all wait for each other after the mistake")
		w.cutShort()
		if !hasErred {
			w.finalFindings = append(w.finalFindings, stuckAfterExpectedMistake())
		}
	case isSilent && suite.HasRunner && !w.hasExited:
		w.tellBeforeRunner(finding.NotShown(mistakes))
	case isSilent && hasErred && suite.IsSuite && !w.hasExited:
		w.tellOfSilence()
	case isSilent && hasErred:
		w.program.say(fmt.Sprintf("ending the program, which has made no call for %s after the mistake", w.timeout))
		w.cutShort()
	case isSilent && w.hasExited:
		w.hub.Abandon(fmt.Sprintf("was still running, and had made no call for %s, after the program had exited", w.timeout))
		w.cutShort()
	}
}

// A rank that has run for this share of the timeout, or more, is at work. One that only wakes to poll runs for far less.
const workingShare = 50

// excuseSlowRanks gives another timeout to ranks that have outlived the program's own process, and are computing.
func (w *watcher) excuseSlowRanks(now time.Time) {
	if !w.hasExited || w.cpuTime != nil && now.Sub(w.quietSince) <= w.timeout {
		return
	}
	earlier := w.cpuTime
	w.cpuTime = new(w.program.cpuTime())
	if earlier == nil || (*w.cpuTime-*earlier).Abs() >= w.timeout/workingShare { // it falls when a thread ends
		w.quietSince = now
	}
}

func (w *watcher) tellOfSilence() {
	if !w.hasToldOfSilence {
		w.program.say(fmt.Sprintf("the suite has made no call for %s since a mistake, and is left to run: a test may be slow", w.timeout))
	}
	w.hasToldOfSilence = true
}

// tellBeforeRunner prints, once, mistakes that a runner would show only when their test ends, since that may never be.
func (w *watcher) tellBeforeRunner(mistakes []error) {
	if w.hasToldOfSilence || len(mistakes) == 0 {
		return
	}
	for _, mistake := range finding.Fold(mistakes) {
		w.program.say(mistake.Error())
	}
	w.tellOfSilence()
}

func stuckAfterExpectedMistake() error {
	err := ccl.Errorf(ccl.ErrDeadlock, "deadlock: the program's threads all wait for each other, after a misuse that it had expected")
	return &finding.Error{Err: err, Title: "deadlock after an expected misuse"}
}

// checkStuck reports whether no thread can go on. It looks at the threads only if the program is under suspicion.
// They are not all seen at one instant, so it takes two looks between which none has run.
func (w *watcher) checkStuck(isSuspected, heedsSignals bool) bool {
	earlier := w.blocked
	w.blocked = nil
	if isSuspected {
		w.blocked = w.program.blockedThreads(w.pulse, heedsSignals)
	}
	return earlier != nil && maps.Equal(earlier, w.blocked)
}

// tell prints the mistakes after which the program has gone on for a while.
func (w *watcher) tell(mistakes []error) {
	if len(mistakes) == w.told {
		w.allToldAt = w.clock.Now()
		return
	}
	if w.clock.Since(w.allToldAt) <= w.timing.TellAfter {
		return
	}
	for _, mistake := range finding.Fold(mistakes[w.told:]) {
		w.program.say(mistake.Error())
	}
	w.told = len(mistakes)
}

func (w *watcher) freezeFindings() {
	if !w.isCutShort {
		w.finalFindings = withoutLeaks(w.hub.Findings())
		w.isCutShort = true
	}
}

func (w *watcher) cutShort() {
	w.freezeFindings()
	w.program.end()
}

// findings returns what the program has done wrong. It leaves out the leaks that any mistake may have caused, which is all
// but those of a test with no mistake of its own: a program that gives up releases nothing, and they would bury the cause.
func (w *watcher) findings() []error {
	if w.isCutShort {
		return withoutWaitsForRefusedRanks(w.finalFindings)
	}
	all := withoutWaitsForRefusedRanks(w.hub.Findings())
	hasErred := map[string]bool{}
	for _, mistake := range withoutLeaks(all) {
		hasErred[finding.Test(mistake)] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(found error) bool {
		test := finding.Test(found)
		return errors.Is(found, ccl.ErrLeak) && (hasErred[test] || hasErred[""] || test == "" && len(hasErred) > 0)
	})
}

func withoutLeaks(findings []error) []error {
	return slices.DeleteFunc(slices.Clone(findings), func(err error) bool { return errors.Is(err, ccl.ErrLeak) })
}
