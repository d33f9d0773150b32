// Package procs tells when the threads of a program have come to rest.
package procs

import (
	"time"

	"github.com/allcheck/allcheck/internal/proc"
)

const (
	// patience is how long a thread may compute, or sleep, between two calls. Past it, the others go on without it.
	patience = 50 * time.Millisecond
	// glance is all that a thread gets once it has outlasted that. One that spins in an MPI barrier needs it to notice the end.
	glance = 2 * time.Millisecond
	// delivery is how long the hub may take to notice a request, or an exit.
	delivery = 500 * time.Millisecond
)

// Calm tells when a program's threads have all got as far as they can without the hub. The zero value is ready.
type Calm struct {
	round   int
	threads map[proc.Thread]*history
}

type history struct {
	round int
	// cpu is the thread's time at the last look, and cpuAtStart that at the round's first.
	cpu, cpuAtStart time.Duration
	// asleep is when, in this round, it was first seen asleep after having run.
	asleep time.Time
	// calls is a thread that has ever called the hub, and overdue one that has since outlasted its patience.
	calls, overdue bool
}

// Disturb begins a new round: a thread has been let go, and may wake others.
func (c *Calm) Disturb() {
	const forgetAfter = 4096
	if c.round++; len(c.threads) > forgetAfter {
		clear(c.threads)
	}
}

// Reached looks once at each thread of the processes, other than those that are in the hub.
func (c *Calm) Reached(pids []int, inHub map[proc.Thread]bool) bool {
	calm := true
	for _, pid := range pids {
		alive := false
		for _, t := range proc.Threads(pid) {
			if inHub[t] {
				h := c.history(t)
				h.calls, h.overdue, alive = true, false, true
				continue
			}
			if now := t.Activity(); !now.Dead {
				calm, alive = !c.isBusy(t, now) && calm, true
			}
		}
		if exit := c.history(proc.Thread{PID: pid}); !alive && exit.isWithin(delivery) {
			calm = false
		}
	}
	return calm
}

func (c *Calm) history(t proc.Thread) *history {
	if c.threads == nil {
		c.threads = map[proc.Thread]*history{}
	}
	if c.threads[t] == nil {
		c.threads[t] = &history{round: -1}
	}
	return c.threads[t]
}

func (h *history) isWithin(limit time.Duration) bool {
	if h.asleep.IsZero() {
		h.asleep = time.Now()
	}
	return time.Since(h.asleep) < limit
}

func (c *Calm) isBusy(t proc.Thread, now proc.Activity) bool {
	h := c.history(t)
	ran, limit := now.CPU != h.cpu, patience
	if h.cpu = now.CPU; h.round != c.round {
		if !ran && !now.Running {
			return false
		}
		h.round, h.cpuAtStart, h.asleep = c.round, now.CPU, time.Time{}
	}
	if h.overdue {
		limit = glance
	}
	switch {
	case now.CPU-h.cpuAtStart >= limit:
	case now.Running:
		return true
	case now.OnSocket:
		return h.isWithin(delivery)
	case !h.calls || t.NeedsOthers():
		return ran // before it slept, it may have woken one that has been looked at already
	case h.isWithin(limit):
		return true
	}
	h.overdue = true
	return false
}
