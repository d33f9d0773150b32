package pool

import (
	"context"
	"slices"
	"time"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/timing"
)

// watch follows the ranks of a job through one command, and keeps the time. It draws no conclusions: package diagnose does.
type watch struct {
	job    Job
	limits protocol.Limits
	timing timing.Driver
	ranks  []watchedRank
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
	began := time.Now()
	for rank := range w.ranks {
		w.ranks[rank].lastProgress = began
	}
	w.listenUntilTrouble(ctx)
	if slices.ContainsFunc(w.ranks, func(r watchedRank) bool { return r.Failure != nil || r.Exit != nil }) {
		w.listenUntilQuiet(ctx, w.timing.FailureGrace)
	}
	if w.awaited > 0 {
		w.interrupt()
		w.listenUntilQuiet(ctx, w.timing.AbortGrace)
	}
	observations := make([]diagnose.Observation, len(w.ranks))
	for rank := range w.ranks {
		observations[rank] = w.ranks[rank].Observation
		observations[rank].Output = w.job.Output(rank)
	}
	return observations, context.Cause(ctx)
}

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
		// A rank that begins to set up can bring the deadline nearer, so it is looked at again after the shorter limit.
		limit := min(time.Until(w.deadline()), w.limits.Shorter())
		w.listen(ctx, limit, func() bool { return w.troubled })
		// An event that is still queued may be progress, of which a busy driver has yet to hear.
		if !time.Now().Before(w.deadline()) && len(w.job.Events()) == 0 {
			return
		}
	}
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
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for w.awaited > 0 && !enough() {
		select {
		case event := <-w.job.Events():
			w.note(event)
		case <-timer.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

// deadline is when the first rank runs out of time. It allows for the progress that ranks do not report.
func (w *watch) deadline() time.Time {
	first := time.Now().Add(w.limits.Timeout)
	for rank := range w.ranks {
		r := &w.ranks[rank]
		if own := w.deadlineOf(r); !r.hasEnded() && own.Before(first) {
			first = own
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

// interrupt gives up on the ranks that are still running, and asks them what they were doing.
func (w *watch) interrupt() {
	for rank := range w.ranks {
		if r := &w.ranks[rank]; !r.hasEnded() {
			r.Interrupted = true
			r.Stall = w.stallOf(r)
		}
	}
	w.send(toAll(protocol.Command{Interrupt: true}))
}

// stallOf returns nil unless the rank has used up most of its limit. Ranks that wait together stopped together, give or take.
func (w *watch) stallOf(r *watchedRank) *diagnose.Stall {
	stall := diagnose.Stall{Limit: w.limits.Timeout, Extended: r.heldUp.After(r.lastProgress)}
	isStillSettingUp := r.settingUp && time.Since(r.heldUp) < w.limits.Timeout/2
	if isStillSettingUp && w.limits.InitTimeout != w.limits.Timeout {
		stall = diagnose.Stall{Limit: w.limits.InitTimeout, IsInitTimeout: true}
	}
	if time.Since(r.lastProgress) <= stall.Limit*3/4 {
		return nil
	}
	return &stall
}

func (w *watch) note(event fixtures.Event) {
	r := &w.ranks[event.Rank]
	wasAwaited := r.isAwaited()
	if event.Exit != nil {
		w.noteExit(r, event.Exit)
	} else {
		w.noteReport(r, event.Message)
	}
	if wasAwaited && !r.isAwaited() {
		w.awaited--
	}
}

func (w *watch) noteExit(r *watchedRank, exit *fixtures.Exit) {
	if r.Done != nil && r.Done.Crashing {
		return
	}
	r.Exit = exit
	w.troubled = true
	w.crashed = true
}

func (w *watch) noteReport(r *watchedRank, message []byte) {
	report, err := protocol.Decode[protocol.Report](message)
	switch {
	case err != nil:
		w.noteFailure(r, &protocol.Failure{Message: "sent a message that the driver cannot read"})
	case report.Failure != nil:
		w.noteFailure(r, report.Failure)
	case report.Snapshot != nil:
		if r.Interrupted && r.Snapshot == nil {
			r.Snapshot = report.Snapshot
		}
	case report.Done != nil:
		r.Done = report.Done
		w.noteSettingUp(r, false)
	case report.Waiting != nil:
		w.noteSettingUp(r, report.Waiting.SettingUp)
		if w.settingUp > 0 {
			r.heldUp = time.Now()
		}
	default:
		r.lastProgress = time.Now()
		w.noteSettingUp(r, false)
	}
}

func (w *watch) noteFailure(r *watchedRank, failure *protocol.Failure) {
	w.troubled = true
	if r.Snapshot != nil { // the failure is only the interrupt's doing
		return
	}
	r.Failure = failure
	if failure.Panic {
		w.crashed = true
	}
}

func (w *watch) noteSettingUp(r *watchedRank, settingUp bool) {
	if r.settingUp {
		w.settingUp--
	}
	if settingUp {
		w.settingUp++
	}
	r.settingUp = settingUp
}
