package wire

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The kinds of error that a reply can have besides those of package ccl.
var (
	// ErrExited means that a rank exited with calls pending: a remote failure to the survivors, and a mistake in the program as a whole.
	ErrExited = ccl.Errorf(ccl.ErrRemote, "%w", ccl.ErrMisuse)
	// ErrHang is a timeout that the hub itself has called, which makes it a mistake.
	ErrHang = ccl.Errorf(ccl.ErrTimeout, "%w", ccl.ErrMisuse)
	// ErrNotReady answers a request of [ModePoll] that would have had to wait.
	ErrNotReady = errors.New("not ready")
	// ErrBadRequest means that the client broke the protocol.
	ErrBadRequest = errors.New("bad request")
	// ErrCrash tells a client that an injected fault has killed it.
	ErrCrash = errors.New("an injected fault kills this rank")
)

// The kinds of error for which CUDA has a result of its own. One is a mistake only if it is also a [ccl.ErrMisuse].
var (
	ErrBadContext         = errors.New("invalid context")
	ErrBadHandle          = errors.New("invalid resource handle")
	ErrIllegalState       = errors.New("illegal state")
	ErrNotPermitted       = errors.New("operation not permitted")
	ErrCaptureUnsupported = errors.New("not permitted during a capture")
	ErrCaptureInvalidated = errors.New("the capture has been invalidated")
	ErrCaptureMerge       = errors.New("two captures would merge")
	ErrCaptureUnmatched   = errors.New("the capture began on another stream")
	ErrCaptureUnjoined    = errors.New("the capture has work that was not joined")
	ErrCaptureIsolation   = errors.New("a dependency would cross the capture's boundary")
	ErrCaptureImplicit    = errors.New("the default stream would depend on a capture")
	ErrCapturedEvent      = errors.New("the event was last recorded in a capture")
	ErrCaptureWrongThread = errors.New("the capture began on another thread")
	ErrUpdateFailed       = errors.New("the graph cannot be updated")
	ErrNoSuchNode         = errors.New("no such node")
	ErrBadLaunch          = errors.New("invalid launch configuration")
	ErrLaunchTooLarge     = errors.New("too many blocks in a cooperative launch")
	ErrBadKernel          = errors.New("invalid kernel")
	ErrNoFile             = errors.New("file not found")
	ErrBadSymbol          = errors.New("invalid symbol")
)

// ErrBadFrame is what a [Decoder] returns for bytes that are no frame. The two sides are then out of step for good.
var ErrBadFrame = errors.New("bad frame")

// kinds holds the kind of error that each status stands for.
var kinds = [...]error{
	StatusOK:                 nil,
	StatusBadContext:         ErrBadContext,
	StatusBadHandle:          ErrBadHandle,
	StatusIllegalState:       ErrIllegalState,
	StatusNotPermitted:       ErrNotPermitted,
	StatusCaptureUnsupported: ErrCaptureUnsupported,
	StatusCaptureInvalidated: ErrCaptureInvalidated,
	StatusCaptureMerge:       ErrCaptureMerge,
	StatusCaptureUnmatched:   ErrCaptureUnmatched,
	StatusCaptureUnjoined:    ErrCaptureUnjoined,
	StatusCaptureIsolation:   ErrCaptureIsolation,
	StatusCaptureImplicit:    ErrCaptureImplicit,
	StatusCapturedEvent:      ErrCapturedEvent,
	StatusCaptureWrongThread: ErrCaptureWrongThread,
	StatusUpdateFailed:       ErrUpdateFailed,
	StatusNoSuchNode:         ErrNoSuchNode,
	StatusBadLaunch:          ErrBadLaunch,
	StatusLaunchTooLarge:     ErrLaunchTooLarge,
	StatusBadKernel:          ErrBadKernel,
	StatusNoFile:             ErrNoFile,
	StatusBadSymbol:          ErrBadSymbol,
	StatusInvalid:            ccl.ErrInvalidArgument,
	StatusMismatch:           ccl.ErrMismatch,
	StatusDeadlock:           ccl.ErrDeadlock,
	StatusLeak:               ccl.ErrLeak,
	StatusExited:             ErrExited,
	StatusHang:               ErrHang,
	StatusMisuse:             ccl.ErrMisuse,
	StatusNoMemory:           ccl.ErrOutOfMemory,
	StatusTimeout:            ccl.ErrTimeout,
	StatusAborted:            ccl.ErrAborted,
	StatusRemote:             ccl.ErrRemote,
	StatusNotReady:           ErrNotReady,
	StatusBadRequest:         ErrBadRequest,
	StatusCrash:              ErrCrash,
	StatusUnsupported:        ccl.ErrUnsupported,
	StatusNoHub:              ccl.ErrUnavailable,
}

// StatusOf returns the narrowest status whose kind of error err has. An error of no known kind is [StatusBadRequest].
func StatusOf(err error) Status {
	for status, kind := range kinds {
		if errors.Is(err, kind) {
			return Status(status)
		}
	}
	return StatusBadRequest
}

// errorOf returns an error of the status's kind with exactly this message, or nil for [StatusOK].
func errorOf(status Status, message string) error {
	if status == StatusOK {
		return nil
	}
	return ccl.Errorf(kinds[status], "%s", message)
}
