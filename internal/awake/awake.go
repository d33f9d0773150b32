// Package awake keeps time as this process has lived it.
//
// The system's clock runs on while a process is stopped by job control, suspended by a scheduler or starved of processors.
// A timeout on that clock would then accuse others of a silence that was the process's own. The clocks of this package leave such time out.
package awake

import (
	"context"
	"sync"
	"time"

	"github.com/allcheck/allcheck/internal/timing"
)

var times = timing.Default().Awake

// Clock runs with the system's, but takes a long gap between two readings for time that the process has missed.
// Whoever waits on it must therefore sleep no longer than [Clock.Nap] says. The zero value starts at its first reading.
// It is safe for concurrent use.
type Clock struct {
	mu sync.Mutex
	// lastRead is by the system's clock.
	lastRead time.Time
	missed   time.Duration
}

// Now returns the system's time, less all that has been missed. Compare it only with other readings of the same clock.
func (c *Clock) Now() time.Time {
	now, missed := c.read()
	return now.Add(-missed)
}

// Missed returns how much time the clock has left out so far.
func (c *Clock) Missed() time.Duration {
	_, missed := c.read()
	return missed
}

func (c *Clock) read() (now time.Time, missed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now = time.Now()
	if !c.lastRead.IsZero() {
		c.missed += max(now.Sub(c.lastRead)-times.LongestStep, 0)
	}
	c.lastRead = now
	return now, c.missed
}

// Since returns the time from an earlier reading until now.
func (c *Clock) Since(reading time.Time) time.Duration { return c.Now().Sub(reading) }

// Nap returns how long to sleep on the way to a deadline of this clock's, before asking again. It is 0 once the deadline has come.
func (c *Clock) Nap(deadline time.Time) time.Duration {
	return min(max(deadline.Sub(c.Now()), 0), times.Look)
}

// WithTimeout returns a context that ends with the cause once this process has been awake for the timeout.
// Unlike that of [context.WithTimeoutCause] it has no deadline, and its Err is always [context.Canceled].
func WithTimeout(parent context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	var clock Clock
	deadline := clock.Now().Add(timeout)
	go func() {
		for nap := clock.Nap(deadline); nap > 0; nap = clock.Nap(deadline) {
			select {
			case <-time.After(nap):
			case <-ctx.Done():
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}
