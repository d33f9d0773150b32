package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/rawio"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A wait times out only when both the client and the hub have been awake for the timeout. The client
// counts its own time, and then sends a cancel that the hub holds until it has counted as much.

// longestNap is the longest that a wait may leave its clock unread.
var longestNap = timing.Default().Awake.Look

// cancelWatch is the state of a round trip that has been slow. It sends a cancel if the trip's context ends.
type cancelWatch struct {
	// deadline is by the connection's clock. hasTimedOut is set once the hub has been told that it has passed.
	deadline    time.Time
	hasTimedOut bool
	stop        func() bool
	sent        chan struct{}
}

// watchTrip starts to watch the round trip, unless it has already.
func (c *connection) watchTrip() {
	if c.watch != nil {
		return
	}
	watch := &cancelWatch{deadline: c.clock.Now().Add(c.timeout), sent: make(chan struct{})}
	watch.stop = context.AfterFunc(c.trip, func() {
		defer close(watch.sent)
		c.cancel(0)
	})
	c.watch = watch
}

func (c *connection) cancel(after time.Duration) {
	_ = c.send(wire.Envelope{Request: wire.Cancel{After: after.Nanoseconds()}}, nil) // a broken socket also ends the read
}

// cancelCause returns why the watched round trip was cancelled, or nil if it was not.
func (c *connection) cancelCause() error {
	if c.watch.hasTimedOut {
		return timeoutCause(c.timeout)
	}
	return context.Cause(c.trip)
}

// endTrip makes sure that a late cancel is sent before the next request, which it would otherwise hit.
func (c *connection) endTrip() {
	c.trip = nil
	if c.watch == nil {
		return
	}
	if !c.watch.stop() {
		<-c.watch.sent
	}
	c.watch = nil
}

// awaitSlowReply returns when the hub may have sent something. At the timeout it cancels the request, and waits on.
func (c *connection) awaitSlowReply() error {
	c.watchTrip()
	return c.await(rawio.Readable, func() time.Duration {
		if c.watch.hasTimedOut {
			return longestNap
		}
		if nap := c.clock.Nap(c.watch.deadline); nap > 0 {
			return nap
		}
		c.watch.hasTimedOut = true
		c.cancel(c.timeout)
		return longestNap
	})
}

// awaitRoom returns when the socket may take more.
func (c *connection) awaitRoom() error {
	return c.await(rawio.Writable, func() time.Duration { return longestNap })
}

// await waits for the event on the socket, in naps of the length that nextNap gives.
// It fails if the hub stays silent for well past the timeout, not counting the time for which either side is stopped.
func (c *connection) await(event rawio.Event, nextNap func() time.Duration) error {
	limit := c.timeout + c.timing.Silence
	for silence := time.Duration(0); silence < limit; {
		start := c.clock.Now()
		err := rawio.Await(c.socket, event, nextNap())
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if !proc.Stopped(c.hubPID) {
			silence += c.clock.Since(start)
		}
	}
	return fmt.Errorf("it has been silent for %s", limit)
}
