package server

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/model"
)

func TestHowLongAThreadKeepsAProgramFromRest(t *testing.T) {
	const tick = time.Millisecond
	// Each case's thread has just been let go, and has run a little.
	cases := map[string]struct {
		activity    proc.Activity
		needsOthers bool
		// first is the wait in that round, and second that in the next, before which the thread makes no call.
		first, second time.Duration
	}{
		"it computes":               {activity: proc.Activity{Running: true}, first: times.ComputeLimit, second: times.OverdueLimit},
		"it sleeps":                 {first: times.ComputeLimit},
		"it waits for a lock":       {needsOthers: true, first: tick},
		"its request is on its way": {activity: proc.Activity{OnSocket: true}, first: times.Delivery},
		"it has exited":             {activity: proc.Activity{Dead: true}, first: times.Delivery},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, thread := NewWithT(t), proc.Thread{PID: 1, ID: 1}
				activity := c.activity
				activity.CPU = tick
				rest := newRestDetector(times)
				rest.threadsOf = func(int) []proc.Thread { return []proc.Thread{thread} }
				rest.activityOf = func(proc.Thread) proc.Activity { return activity }
				rest.needsOthers = func(proc.Thread) bool { return c.needsOthers }
				timeRound := func() time.Duration {
					rest.newRound()
					start := time.Now()
					for !rest.isAtRest([]int{thread.PID}, nil) {
						time.Sleep(tick)
						if activity.Running {
							activity.CPU += tick
						}
					}
					return time.Since(start)
				}
				g.Expect(rest.isAtRest([]int{thread.PID}, []model.Thread{model.Thread(thread)})).To(BeTrue(), "it is in the hub")
				g.Expect(timeRound()).To(Equal(c.first))
				g.Expect(timeRound()).To(Equal(c.second))
			})
		})
	}
}
