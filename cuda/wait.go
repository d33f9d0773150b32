//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/timing"
)

// poll calls check until it is done or fails. It gives up with a [ccl.ErrTimeout] when the
// context ends or the device's timeout has passed: NCCL has no timeout of its own. Time in which this rank is stopped does not count.
func (d *device) poll(ctx context.Context, check func() (done bool, err error)) error {
	polling := d.timing.Polling
	switch {
	case timing.IsExact(ctx):
		polling = d.timing.ExactPolling
	case d.isInTimedRun():
		polling = d.timing.TimedPolling
	}
	var clock awake.Clock
	start := clock.Now()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		waited := clock.Since(start)
		if ctx.Err() != nil {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting (%w)", context.Cause(ctx))
		}
		if d.timeout > 0 && waited > d.timeout {
			return ccl.Errorf(ccl.ErrTimeout, "gave up waiting after %s", d.timeout)
		}
		if pause := polling.SleepAfter(waited); pause > 0 {
			sleepPrecisely(pause)
		} else if polling.Yields {
			_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // which cannot fail
		}
	}
}

// sleepPrecisely is for pauses that time.Sleep would round up to a millisecond. A signal may cut it short.
func sleepPrecisely(pause time.Duration) {
	length := unix.NsecToTimespec(pause.Nanoseconds())
	_ = unix.Nanosleep(&length, nil)
}

// awaitGPU polls a stream or an event with query until it is ready. A collective that fails shows only as its
// communicator's state, while its kernel spins for ever, so on any failure the busy communicators are aborted.
func (d *device) awaitGPU(ctx context.Context, query func() C.CUresult) error {
	busy := d.busyComms()
	err := d.poll(ctx, func() (done bool, err error) {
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
		return d.abortAfterFailure(err, busy...)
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

// notePendingCalls brings hasPendingCalls up to date. It follows anything that may have ended the last pending call.
func (d *device) notePendingCalls() { d.hasPendingCalls = len(d.busyComms()) > 0 }
