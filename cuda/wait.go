//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
)

// pacing is how a wait polls. It spins at first, and then sleeps for a share of its length, so that it overshoots by no more than that.
type pacing struct {
	spin, maxSleep time.Duration
	sleepShare     time.Duration
}

var (
	promptPacing = pacing{spin: 50 * time.Microsecond, sleepShare: 16, maxSleep: time.Millisecond}
	// Timed calls are measured by events, so a wait for them may overshoot. Its polls would take a processor from the library.
	timedPacing = pacing{sleepShare: 1, maxSleep: 20 * time.Millisecond}
)

// poll asks until ready says so or fails. NCCL has no timeout of its own.
func (d *device) poll(ctx context.Context, ready func() (bool, error)) error {
	pace := promptPacing
	if d.isInTimedRun() {
		pace = timedPacing
	}
	for start := time.Now(); ; {
		if done, err := ready(); done || err != nil {
			return err
		}
		waited := time.Since(start)
		if ctx.Err() != nil {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting (%w)", context.Cause(ctx))
		}
		if d.timeout > 0 && waited > d.timeout {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting after %s", d.timeout)
		}
		if waited > pace.spin {
			// time.Sleep would round this up to a millisecond.
			pause := unix.NsecToTimespec(int64(min(waited/pace.sleepShare, pace.maxSleep)))
			_ = unix.Nanosleep(&pause, nil)
		}
	}
}

// await polls work on the GPU. A collective that fails shows only as its communicator's
// state, while its kernel spins for ever, so on any failure the busy communicators are aborted.
func (d *device) await(ctx context.Context, query func() C.CUresult) error {
	busy := d.busyComms()
	err := d.poll(ctx, func() (bool, error) {
		result := query()
		for _, c := range busy {
			if err := d.backgroundError(c, "a pending call"); err != nil {
				return false, err
			}
		}
		if result == C.AC_NOT_READY {
			return false, nil
		}
		return true, gpuError("waiting for the stream", result)
	})
	if err != nil {
		return d.abandon(err, busy...)
	}
	return nil
}

// busyComms returns the communicators that have calls pending.
func (d *device) busyComms() (busy []*comm) {
	for _, c := range d.comms {
		if c.busyOn != nil {
			busy = append(busy, c)
		}
	}
	return busy
}

// notePendingCalls follows anything that may have ended the last of them.
func (d *device) notePendingCalls() { d.hasPendingCalls = d.busyComms() != nil }
