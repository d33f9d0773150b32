// Package client is how Go code talks to the mock's hub: from the hub's own process with [InProcess], or from another with [Dial].
package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Client is one client of a hub, which has said hello. Each request carries the source line of its caller.
type Client interface {
	// Do makes any request but a read or a write, and returns its result. If ctx ends or the client's timeout passes while the
	// request waits for other ranks, the error is a [ccl.ErrTimeout] that says which ranks. Any other request is not cut short.
	// The timeout leaves out any time for which this process, or the hub's, was stopped or starved.
	Do(ctx context.Context, request wire.Request) (wire.Result, error)

	// Write copies data to the start of the buffer, and Read fills data from there. The buffer's size is not checked.
	Write(buffer ccl.Buffer, data []byte) error
	Read(buffer ccl.Buffer, data []byte) error
	// View makes the checks of a Read, or a Write, of the whole buffer, and returns its bytes in place of copying them.
	// They may be used until the client's next request. It returns nil, and checks nothing, for a buffer that is not mapped here.
	View(buffer ccl.Buffer, writes bool) ([]byte, error)

	// Close ends the client as the exit of its process would. Later requests fail.
	Close() error
}

// errClosed is the result of a request that comes after Close.
var errClosed = fmt.Errorf("%w: the mock's device has been closed", wire.ErrBadRequest)

// enclose adds the caller's source line to the request, unless that is a group of calls, which have their own.
func enclose(request wire.Request) wire.Envelope {
	if _, isGroup := request.(wire.Enqueue); isGroup {
		return wire.Envelope{Request: request}
	}
	return wire.Envelope{Request: request, Site: callsite.Here()}
}

// accessRequest returns the request to read or write the first size bytes of the buffer.
func accessRequest(buffer ccl.Buffer, size int, writes, isMapped bool) wire.Request {
	part := wire.Range{Buffer: buffer.Handle, Offset: buffer.Offset, Size: size}
	if writes {
		return wire.Write{Target: part, Mapped: isMapped}
	}
	return wire.Read{Source: part, Mapped: isMapped}
}

// WithTimeout returns a context that also ends once this process has been awake for the timeout, with a cause that says so.
// It is [awake.WithTimeout] with no goroutine, since a rank may need one for each call.
func WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	wait := new(struct {
		clock awake.Clock
		// mu keeps the timer from being used before it is set.
		mu    sync.Mutex
		timer *time.Timer
	})
	deadline := wait.clock.Now().Add(timeout)
	wait.mu.Lock()
	defer wait.mu.Unlock()
	wait.timer = time.AfterFunc(wait.clock.Nap(deadline), func() {
		wait.mu.Lock()
		defer wait.mu.Unlock()
		if nap := wait.clock.Nap(deadline); nap > 0 && ctx.Err() == nil {
			wait.timer.Reset(nap)
		} else {
			cancel(timeoutCause(timeout))
		}
	})
	return ctx, func() {
		cancel(nil)
		wait.timer.Stop()
	}
}

// timeoutCause is a [context.DeadlineExceeded] that names the timeout.
type timeoutCause time.Duration

func (t timeoutCause) Error() string { return fmt.Sprintf("timed out after %s", time.Duration(t)) }
func (timeoutCause) Unwrap() error   { return context.DeadlineExceeded }

// explainCancel adds the cause, if there is one, to the hub's account of a cancelled wait.
func explainCancel(cause, err error) error {
	if cause == nil || !errors.Is(err, ccl.ErrTimeout) {
		return err
	}
	return fmt.Errorf("gave up waiting (%w): %w", cause, err)
}
