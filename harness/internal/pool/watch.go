package pool

import (
	"context"
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

// watch follows the ranks of a job through one command, and keeps the time. It draws no conclusions: package diagnose does.
// Its clock leaves out any time for which the driver itself was stopped or starved.
type watch struct {
	job    Job
	limits protocol.Limits
	timing timing.Driver
	// silenceLimit, if set, makes the watch a hasty one. It then ends at the first trouble with no further questions,
	// and also once all ranks have been silent for as long as this returns, unless that is 0.
	silenceLimit func(isSettingUp bool) time.Duration
	// isHopeless, if set, is asked once if all ranks have been silent for checkAfter and still have time. It may give up on them.
	isHopeless func() bool
	checkAfter time.Duration
	// onBadNews, if set, is given all that has been heard whenever a rank tells of a failure or a wrong result.
	onBadNews func([]diagnose.Observation)

	clock awake.Clock
	// checking is the time that isHopeless took.
	checking time.Duration
	// lastProgress is that of any rank, and longestSilence the longest time so far between two of those.
	lastProgress   time.Time
	longestSilence time.Duration

	// capabilities are the last that a device has declared.
	capabilities ccl.Capabilities

	ranks []watchedRank
	// awaited counts the ranks from which there is more to learn, and settingUp those whose library is setting itself up.
	awaited   int
	settingUp int
	// troubled means that a rank has failed or exited. crashed means that one has exited or panicked.
	troubled bool
	crashed  bool
}

// watchedRank is what has been heard from a rank, and when.
type watchedRank struct {
	diagnose.Observation
	lastProgress time.Time
	// settingUp means that it has ever since been in a call in which the library may be setting itself up.
	settingUp bool
	// heldUp is when it last said that it was inside a call while some rank was setting up, which it may have been waiting for.
	heldUp time.Time
}

func (r *watchedRank) hasEnded() bool { return r.Done != nil || r.Exit != nil }

// isAwaited is false for a rank that has ended, and for one that an interrupt found outside any call, since that cannot cancel it.
func (r *watchedRank) isAwaited() bool {
	return !r.hasEnded() && (r.Snapshot == nil || r.Snapshot.InsideCall)
}

func newWatch(job Job, size int, limits protocol.Limits, t timing.Driver) *watch {
	return &watch{job: job, limits: limits, timing: t, ranks: make([]watchedRank, size), awaited: size}
}

// toAll is for [watch.run], where every rank gets the same command.
func toAll(command protocol.Command) func(rank int) []byte {
	message := protocol.Encode(command)
	return func(int) []byte { return message }
}

// run sends each rank its command, and returns what was heard once every rank has answered or been given up.
// The error is that of ctx. Ranks that were given up are left running, for the caller to kill.
func (w *watch) run(ctx context.Context, commandFor func(rank int) []byte) ([]diagnose.Observation, error) {
	w.send(commandFor)
	w.lastProgress = w.clock.Now()
	for rank := range w.ranks {
		w.ranks[rank].lastProgress = w.lastProgress
	}
	w.listenUntilTrouble(ctx)
	if w.silenceLimit == nil {
		w.hearTheRest(ctx)
	} else if w.awaited > 0 {
		w.giveUp()
	}
	observations := w.heard()
	for rank := range observations {
		observations[rank].Output = w.job.Output(rank)
	}
	return observations, context.Cause(ctx)
}

func (w *watch) heard() []diagnose.Observation {
	observations := make([]diagnose.Observation, len(w.ranks))
	for rank := range w.ranks {
		observations[rank] = w.ranks[rank].Observation
	}
	return observations
}

// hearTheRest lets the other ranks come to failures of their own, and then interrupts those that are left.
func (w *watch) hearTheRest(ctx context.Context) {
	if slices.ContainsFunc(w.ranks, func(r watchedRank) bool { return r.Failure != nil || r.Exit != nil }) {
		w.listenUntilQuiet(ctx, w.timing.FailureGrace)
	}
	if w.awaited == 0 {
		return
	}
	w.giveUp()
	w.send(toAll(protocol.Command{Interrupt: true}))
	// A short timeout says that the user wants answers soon.
	const timeoutShare = 4
	w.listenUntilQuiet(ctx, min(w.timing.AbortGrace, max(w.limits.Timeout/timeoutShare, w.timing.FailureGrace)))
}

// missed is how long the driver was stopped or starved during the command.
func (w *watch) missed() time.Duration { return w.clock.Missed() - w.checking }

func (w *watch) send(commandFor func(rank int) []byte) {
	for rank := range w.ranks {
		if !w.ranks[rank].hasEnded() {
			_ = w.job.Send(rank, commandFor(rank)) // if it fails, that rank's exit or silence will show
		}
	}
}

// listenUntilTrouble returns when all ranks have ended, when one has failed or run out of time, or when ctx ends.
func (w *watch) listenUntilTrouble(ctx context.Context) {
	for w.awaited > 0 && !w.troubled && ctx.Err() == nil {
		// What ranks report can bring the deadline nearer, so it is looked at again after each nap.
		w.listen(ctx, w.clock.Nap(w.deadline()), func() bool { return w.troubled })
		switch {
		case w.awaited == 0 || w.troubled:
		case len(w.job.Events()) > 0: // it may be progress, of which a busy driver has yet to hear
			w.note(<-w.job.Events())
		case !w.clock.Now().Before(w.deadline()), w.hasLostHope():
			return
		}
	}
}

// hasLostHope asks isHopeless, if it is time to and the deadline is not near anyway.
func (w *watch) hasLostHope() bool {
	if w.isHopeless == nil || w.clock.Since(w.lastProgress) < w.checkAfter || w.deadline().Sub(w.clock.Now()) < w.timing.LinkProbe {
		return false
	}
	missedBefore := w.clock.Missed()
	isHopeless := w.isHopeless()
	w.checking = w.clock.Missed() - missedBefore
	w.isHopeless = nil
	return isHopeless
}

// listenUntilQuiet returns when all ranks have ended, or none has for the grace.
func (w *watch) listenUntilQuiet(ctx context.Context, grace time.Duration) {
	for w.awaited > 0 {
		if w.crashed {
			grace = w.timing.CrashGrace
		}
		awaited, crashed := w.awaited, w.crashed
		hasChanged := func() bool { return w.awaited < awaited || w.crashed != crashed }
		w.listen(ctx, grace, hasChanged)
		if !hasChanged() {
			return
		}
	}
}

// listen takes events until no rank is awaited, enough is true, the limit has passed or ctx ends.
func (w *watch) listen(ctx context.Context, limit time.Duration, enough func() bool) {
	end := w.clock.Now().Add(limit)
	timer := time.NewTimer(w.clock.Nap(end))
	defer timer.Stop()
	for w.awaited > 0 && !enough() {
		select {
		case event := <-w.job.Events():
			w.note(event)
		case <-timer.C:
			nap := w.clock.Nap(end)
			if nap == 0 {
				return
			}
			timer.Reset(nap)
		case <-ctx.Done():
			return
		}
	}
}

// deadline is when the first rank runs out of time. It allows for the progress that ranks do not report.
func (w *watch) deadline() time.Time {
	first := w.clock.Now().Add(w.limits.Timeout)
	for rank := range w.ranks {
		r := &w.ranks[rank]
		if own := w.deadlineOf(r); !r.hasEnded() && own.Before(first) {
			first = own
		}
	}
	if w.silenceLimit != nil {
		if limit := w.silenceLimit(w.settingUp > 0); limit > 0 && w.lastProgress.Add(limit).Before(first) {
			first = w.lastProgress.Add(limit)
		}
	}
	return first.Add(w.limits.ProgressInterval())
}

// deadlineOf gives a rank the timeout from its last sign of life that counts, and no more than the init-timeout to set itself up.
func (w *watch) deadlineOf(r *watchedRank) time.Time {
	deadline := r.lastProgress.Add(w.limits.Timeout)
	if r.heldUp.After(r.lastProgress) {
		deadline = r.heldUp.Add(w.limits.Timeout)
	}
	if forSetUp := r.lastProgress.Add(w.limits.InitTimeout); r.settingUp && forSetUp.Before(deadline) {
		return forSetUp
	}
	return deadline
}

// giveUp marks the ranks that are still running.
func (w *watch) giveUp() {
	for rank := range w.ranks {
		if r := &w.ranks[rank]; !r.hasEnded() {
			r.Interrupted = true
			r.Stall = w.stallOf(r)
		}
	}
}

// stallOf returns nil unless the rank has used up most of its limit. Ranks that wait together stopped together, give or take.
func (w *watch) stallOf(r *watchedRank) *diagnose.Stall {
	stall := diagnose.Stall{Limit: w.limits.Timeout, Extended: r.heldUp.After(r.lastProgress)}
	isStillSettingUp := r.settingUp && w.clock.Since(r.heldUp) < w.limits.Timeout/2
	if isStillSettingUp && w.limits.InitTimeout != w.limits.Timeout {
		stall = diagnose.Stall{Limit: w.limits.InitTimeout, IsInitTimeout: true}
	}
	if w.clock.Since(r.lastProgress) <= stall.Limit*3/4 {
		return nil
	}
	return &stall
}
