package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/allcheck/allcheck/fixtures"
)

// Once something has gone wrong, the driver listens on until the ranks fall quiet for one of these.
const (
	// faultGrace lets the other ranks reach their own verdicts.
	faultGrace = time.Second
	// crashGrace is short, and serves twice, so that a crash is named within a second.
	crashGrace = 200 * time.Millisecond
	// abortGrace lets an interrupted backend abort, which can take NCCL a second or two, and say what it was waiting for.
	abortGrace = 3 * time.Second
)

// rankState is what the driver has heard from one rank since the last command.
type rankState struct {
	lastProgress time.Time
	// settingUp means that it has been in a call in which the library sets itself up ever since. heldUp is when
	// it last said that it was inside a call while that was true of any rank, which it may have been waiting for.
	settingUp bool
	heldUp    time.Time
	fault     *fault
	snapshot  *snapshot
	done      *done
	exit      *fixtures.Exit
	output    string
	// interrupted means that it was still running when the driver gave up; stalled, that it had made no progress for the limit that it was under.
	interrupted, stalled bool
	limit                time.Duration
}

func (s *rankState) ended() bool { return s.done != nil || s.exit != nil }

// settled reports whether there is nothing more to learn from the rank.
func (s *rankState) settled() bool { return s.ended() || s.snapshot != nil && !s.snapshot.InsideCall }

// watch follows the ranks through one command.
type watch struct {
	job    *fixtures.Job
	limits limits
	ranks  []rankState
	// settingUp counts the ranks that are.
	settingUp int
	unsettled int
	troubled  bool
	crashed   bool
}

// ask sends the command, and returns when every rank has answered or been given up.
func ask(ctx context.Context, job *fixtures.Job, size int, c command, l limits) (*watch, error) {
	w := &watch{job: job, limits: l, ranks: make([]rankState, size), unsettled: size}
	w.broadcast(c)
	for rank := range w.ranks {
		w.ranks[rank].lastProgress = time.Now()
	}
	for w.unsettled > 0 && !w.troubled && ctx.Err() == nil {
		w.listen(ctx, min(time.Until(w.deadline()), l.shorter()), func() bool { return w.troubled })
		w.troubled = w.troubled || w.unsettled > 0 && time.Now().After(w.deadline()) && len(job.Events()) == 0
	}
	if slices.ContainsFunc(w.ranks, func(s rankState) bool { return s.fault != nil || s.exit != nil }) {
		w.listenUntilQuiet(ctx, faultGrace)
	}
	if w.unsettled > 0 {
		w.interrupt()
		w.listenUntilQuiet(ctx, abortGrace)
	}
	for rank := range w.ranks {
		w.ranks[rank].output = job.Output(rank)
	}
	return w, context.Cause(ctx)
}

// broadcast drops a failed write: that rank's exit or silence will show.
func (w *watch) broadcast(c command) {
	message, _ := json.Marshal(c) // a command holds nothing that can fail
	for rank := range w.ranks {
		if c.places != nil {
			c.Place = &c.places[rank]
			message, _ = json.Marshal(c)
		}
		if !w.ranks[rank].ended() {
			_ = w.job.Send(rank, message)
		}
	}
}

// deadline is when the first rank runs out of time. It allows for the progress that ranks do not report.
func (w *watch) deadline() time.Time {
	first := time.Now().Add(w.limits.Timeout)
	for i := range w.ranks {
		if own := w.deadlineOf(&w.ranks[i]); !w.ranks[i].ended() && own.Before(first) {
			first = own
		}
	}
	return first.Add(w.limits.shorter() / progressShare)
}

// deadlineOf gives a rank the timeout from its last sign of life that counts, and no more than the init-timeout to set itself up.
func (w *watch) deadlineOf(s *rankState) time.Time {
	deadline := s.lastProgress.Add(w.limits.Timeout)
	if s.heldUp.After(s.lastProgress) {
		deadline = s.heldUp.Add(w.limits.Timeout)
	}
	if forSetUp := s.lastProgress.Add(w.limits.InitTimeout); s.settingUp && forSetUp.Before(deadline) {
		return forSetUp
	}
	return deadline
}

// listen takes events for at most limit, and returns whether it stopped sooner.
func (w *watch) listen(ctx context.Context, limit time.Duration, enough func() bool) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for w.unsettled > 0 && !enough() {
		select {
		case event := <-w.job.Events():
			w.note(event)
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// listenUntilQuiet goes on for as long as ranks keep settling.
func (w *watch) listenUntilQuiet(ctx context.Context, grace time.Duration) {
	for w.unsettled > 0 {
		if w.crashed {
			grace = crashGrace
		}
		before, hadCrashed := w.unsettled, w.crashed
		if !w.listen(ctx, grace, func() bool { return w.unsettled < before || w.crashed != hadCrashed }) {
			return
		}
	}
}

func (w *watch) interrupt() {
	for rank := range w.ranks {
		if s := &w.ranks[rank]; !s.ended() {
			s.interrupted, s.limit = true, w.limits.Timeout
			if s.settingUp && time.Since(s.heldUp) < w.limits.Timeout/2 {
				s.limit = w.limits.InitTimeout
			}
			// Ranks that wait together stopped together, give or take.
			s.stalled = time.Since(s.lastProgress) > s.limit-s.limit/4
		}
	}
	w.broadcast(command{Interrupt: true})
}

func (w *watch) note(event fixtures.Event) {
	s := &w.ranks[event.Rank]
	wasSettled := s.settled()
	var r report
	if event.Exit == nil && json.Unmarshal(event.Message, &r) != nil {
		r.Fault = &fault{Message: "sent a message that the driver cannot read"}
	}
	switch {
	case event.Exit != nil && s.done != nil && s.done.Crashing:
	case event.Exit != nil:
		s.exit, w.troubled, w.crashed = event.Exit, true, true
	case r.Fault != nil:
		if w.troubled = true; s.snapshot == nil { // a later one is only the interrupt's doing
			s.fault, w.crashed = r.Fault, w.crashed || r.Fault.Panic
		}
	case r.Snapshot != nil && s.interrupted:
		s.snapshot = cmp.Or(s.snapshot, r.Snapshot)
	case r.Done != nil:
		s.done = r.Done
		w.noteSettingUp(s, false)
	case r.Waiting != nil:
		w.noteSettingUp(s, r.Waiting.SettingUp)
		if w.settingUp > 0 {
			s.heldUp = time.Now()
		}
	default:
		s.lastProgress = time.Now()
		w.noteSettingUp(s, false)
	}
	if !wasSettled && s.settled() {
		w.unsettled--
	}
}

func (w *watch) noteSettingUp(s *rankState, settingUp bool) {
	if s.settingUp {
		w.settingUp--
	}
	if settingUp {
		w.settingUp++
	}
	s.settingUp = settingUp
}
