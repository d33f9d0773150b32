//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
)

// ncclCommAbort may wait until every surviving rank has aborted too, since each rank's proxy thread serves
// the others until they disconnect. So it runs on a thread of its own, which can be left to wait.

// pendingAbort is a call of ncclCommAbort. Its result is set when done is closed.
type pendingAbort struct {
	done   chan struct{}
	result C.ncclResult_t
}

// startAbort takes the communicator out of use, and has it aborted. It does nothing if that has been done, or it was never made.
func (c *comm) startAbort() {
	native := c.native
	c.native = nil
	c.busyOn = nil
	if native == nil {
		return
	}
	abort := &pendingAbort{done: make(chan struct{})}
	c.abort = abort
	go func() {
		abort.result = C.call_ncclCommAbort(native)
		close(abort.done)
	}()
}

// awaitAbort returns false if the abort is still under way at the deadline. Only the first to see it end gets its result.
func (c *comm) awaitAbort(deadline <-chan struct{}) (result C.ncclResult_t, isOver bool) {
	abort := c.abort
	if abort == nil {
		return success, true
	}
	select {
	case <-abort.done:
		c.abort = nil
		return abort.result, true
	case <-deadline:
		return success, false
	}
}

// abortAfterFailure aborts the communicators because of cause, and returns that with any failure to do so.
// It waits for the aborts only briefly. The handles stay valid until [device.Abort].
func (d *device) abortAfterFailure(cause error, comms ...*comm) error {
	if errors.Is(cause, ccl.ErrTimeout) && slices.ContainsFunc(comms, (*comm).isLive) {
		cause = d.explain(fmt.Errorf("%w, and aborted the communicator", cause), d.pendingStart)
	}
	for _, c := range comms {
		c.startAbort()
	}
	d.notePendingCalls()
	grace, cancel := awake.WithTimeout(context.Background(), d.timing.AbortGrace, context.DeadlineExceeded)
	defer cancel()
	for _, c := range comms {
		result, isOver := c.awaitAbort(grace.Done())
		if !isOver {
			break
		}
		cause = errors.Join(cause, resultError("ncclCommAbort", result))
	}
	return cause
}

// Abort implements [ccl.Device]. It releases the handle even if the library does not return within the timeout.
func (d *device) Abort(handle ccl.Comm) error {
	c, err := d.findComm(handle)
	if err != nil {
		return err
	}
	d.beginCall()
	delete(d.comms, handle.Handle)
	c.startAbort()
	d.notePendingCalls()
	var deadline <-chan struct{} // which never comes, where there is no timeout
	if d.timeout > 0 {
		waiting, cancel := awake.WithTimeout(context.Background(), d.timeout, context.DeadlineExceeded)
		defer cancel()
		deadline = waiting.Done()
	}
	result, isOver := c.awaitAbort(deadline)
	if !isOver {
		return ccl.Errorf(ccl.ErrTimeout,
			"ncclCommAbort has not returned for %s: every rank that is alive must abort the communicator", d.timeout)
	}
	return d.ncclError("ncclCommAbort", result)
}
