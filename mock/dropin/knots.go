package dropin

import (
	"maps"

	"github.com/allcheck/allcheck/mock/internal/model"
)

// knotFinder proves a deadlock among some of a program's processes, whatever its launcher and its other ranks are doing.
// It finds which processes nothing but the hub can release, and the model finds whether those wait for each other.
type knotFinder struct {
	hub     *runningHub
	threads *threadReader
	// pulse is what the last look saw of the hub, and blocked what it saw of the processes that may be in a knot.
	pulse   model.Pulse
	blocked map[int]sleepCounts
}

func (f *knotFinder) look() {
	earlier, blockedEarlier := f.pulse, f.blocked
	f.pulse = f.hub.Pulse()
	f.blocked = map[int]sleepCounts{}
	if len(f.pulse.Waiting) == 0 {
		return
	}
	var suspects []int
	for _, pid := range f.pulse.Processes {
		if f.pulse.ProgressOf[pid] == earlier.ProgressOf[pid] && f.threads.mayBeBlocked(pid, f.pulse) {
			suspects = append(suspects, pid)
		}
	}
	var proved []int
	for _, pid := range f.hub.Knot(suspects) {
		b, isBlocked := f.threads.blocked(pid, f.pulse)
		if !isBlocked || !b.needsHub() {
			continue
		}
		f.blocked[pid] = b.counts
		if maps.Equal(b.counts, blockedEarlier[pid]) {
			proved = append(proved, pid)
		}
	}
	if len(proved) > 0 {
		f.hub.BreakKnot(proved, f.pulse)
	}
}
