package server

import (
	"time"

	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// maxWatchedThreads is how many threads a restDetector remembers before it starts afresh.
const maxWatchedThreads = 4096

// restDetector tells when a program is at rest: each of its threads has got as far as it can without the hub.
// It cannot know that of a thread which computes or sleeps, so it gives such a thread a limited time in each round.
type restDetector struct {
	timing timing.Hub
	clock  awake.Clock
	// These read /proc.
	threadsOf   func(pid int) []proc.Thread
	activityOf  func(proc.Thread) proc.Activity
	needsOthers func(proc.Thread) bool

	round   int
	watched map[proc.Thread]*watchedThread
}

type watchedThread struct {
	// round is the last in which it was seen to run.
	round int
	// cpu is its CPU time at the last look, and cpuAtStart that at the round's first.
	cpu, cpuAtStart time.Duration
	// asleepSince is when, in this round, it was first seen asleep after having run.
	asleepSince time.Time
	// hasCalled is set once it has been seen in the hub, and isOverdue if it has since outlasted its limit.
	hasCalled, isOverdue bool
}

func newRestDetector(times timing.Hub) *restDetector {
	return &restDetector{
		timing:      times,
		threadsOf:   proc.Threads,
		activityOf:  proc.Thread.Activity,
		needsOthers: proc.Thread.NeedsOthers,
		watched:     map[proc.Thread]*watchedThread{},
	}
}

// newRound says that a thread has been let go, and may wake others.
func (d *restDetector) newRound() {
	d.round++
	if len(d.watched) > maxWatchedThreads {
		clear(d.watched)
	}
}

// isAtRest looks once at each thread of the processes, other than those that are in the hub.
func (d *restDetector) isAtRest(pids []int, inHub []model.Thread) bool {
	isInHub := map[proc.Thread]bool{}
	for _, t := range inHub {
		isInHub[proc.Thread(t)] = true
	}
	isAtRest := true
	for _, pid := range pids {
		if !d.isProcessAtRest(pid, isInHub) { // each is looked at all the same, to start its clocks
			isAtRest = false
		}
	}
	return isAtRest
}

func (d *restDetector) isProcessAtRest(pid int, isInHub map[proc.Thread]bool) bool {
	isAlive, isAtRest := false, true
	for _, t := range d.threadsOf(pid) {
		if isInHub[t] {
			watched := d.watch(t)
			watched.hasCalled = true
			watched.isOverdue = false
			isAlive = true
			continue
		}
		activity := d.activityOf(t)
		if activity.Dead {
			continue
		}
		isAlive = true
		if d.isBusy(t, activity) {
			isAtRest = false
		}
	}
	if !isAlive {
		// The hub is about to notice the exit.
		return d.sleptFor(d.watch(proc.Thread{PID: pid})) >= d.timing.Delivery
	}
	return isAtRest
}

// isBusy reports whether a thread that is outside the hub may yet make a request in this round.
func (d *restDetector) isBusy(t proc.Thread, now proc.Activity) bool {
	watched := d.watch(t)
	hasRun := now.CPU != watched.cpu
	watched.cpu = now.CPU
	if watched.round != d.round {
		if !hasRun && !now.Running {
			return false
		}
		watched.round = d.round
		watched.cpuAtStart = now.CPU
		watched.asleepSince = time.Time{}
	}
	limit := d.timing.ComputeLimit
	if watched.isOverdue {
		limit = d.timing.OverdueLimit
	}
	switch {
	case now.CPU-watched.cpuAtStart >= limit:
		// It has computed for too long.
	case now.Running:
		return true
	case now.OnSocket:
		return d.sleptFor(watched) < d.timing.Delivery // its request may be on its way
	case !watched.hasCalled || d.needsOthers(t):
		return hasRun // before it slept, it may have woken one that has been looked at already
	case d.sleptFor(watched) < limit:
		return true
	}
	watched.isOverdue = true
	return false
}

func (d *restDetector) watch(t proc.Thread) *watchedThread {
	if d.watched[t] == nil {
		d.watched[t] = &watchedThread{round: -1}
	}
	return d.watched[t]
}

// sleptFor is the time since the round's first call of it for the thread.
func (d *restDetector) sleptFor(w *watchedThread) time.Duration {
	if w.asleepSince.IsZero() {
		w.asleepSince = d.clock.Now()
	}
	return d.clock.Since(w.asleepSince)
}
