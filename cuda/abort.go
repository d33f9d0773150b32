//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"errors"
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// ncclCommAbort may wait until every surviving rank has aborted too, since each rank's proxy thread serves
// the others until they disconnect. So it runs on a thread of its own, which can be left to wait.

// abandonPatience is how long a failure waits for its aborts before it is reported without them.
const abandonPatience = 2 * time.Second

// abort is a call of ncclCommAbort. Its result is set when done is closed.
type abort struct {
	done   chan struct{}
	result C.ncclResult_t
}

// startAbort does nothing if the communicator is already being aborted, or was never made.
func (c *comm) startAbort() {
	native := c.native
	c.native, c.busyOn = nil, nil
	if native == nil {
		return
	}
	started := &abort{done: make(chan struct{})}
	c.abort = started
	go func() {
		started.result = C.call_ncclCommAbort(native)
		close(started.done)
	}()
}

// awaitAbort returns false if the abort is still under way at the deadline. Only the first to see it end gets its result.
func (c *comm) awaitAbort(deadline <-chan time.Time) (result C.ncclResult_t, isOver bool) {
	if c.abort == nil {
		return 0, true
	}
	select {
	case <-c.abort.done:
		result, c.abort = c.abort.result, nil
		return result, true
	case <-deadline:
		return 0, false
	}
}

// abandon aborts the communicators because of cause, and returns that with any failure to do so.
func (d *device) abandon(cause error, comms ...*comm) error {
	wasLive := false
	for _, c := range comms {
		wasLive = wasLive || c.native != nil
	}
	if errors.Is(cause, ccl.ErrTimeout) && wasLive {
		cause = d.explain(fmt.Errorf("%w, and aborted the communicator", cause), d.pendingStart)
	}
	for _, c := range comms {
		c.startAbort()
	}
	d.notePendingCalls()
	deadline := time.After(abandonPatience)
	for _, c := range comms {
		result, isOver := c.awaitAbort(deadline)
		if !isOver {
			break
		}
		cause = errors.Join(cause, resultError("ncclCommAbort", result))
	}
	return cause
}

func (d *device) Abort(handle ccl.Comm) error {
	c, err := find(d, d.comms, handle.Handle, "communicator")
	if err != nil {
		return err
	}
	d.beginCall()
	delete(d.comms, handle.Handle)
	c.startAbort()
	d.notePendingCalls()
	var deadline <-chan time.Time
	if d.timeout > 0 {
		deadline = time.After(d.timeout)
	}
	result, isOver := c.awaitAbort(deadline)
	if !isOver {
		return ccl.Errorf(ccl.ErrTimeout, "ncclCommAbort has not returned for %s: every rank that is alive must abort the communicator", d.timeout)
	}
	return d.ncclError("ncclCommAbort", result)
}
