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

// ErrBadFrame is what a [Decoder] returns for bytes that are no frame. The two sides are then out of step for good.
var ErrBadFrame = errors.New("bad frame")

// kinds holds the kind of error that each status stands for.
var kinds = [...]error{
	StatusOK:          nil,
	StatusInvalid:     ccl.ErrInvalidArgument,
	StatusMismatch:    ccl.ErrMismatch,
	StatusDeadlock:    ccl.ErrDeadlock,
	StatusLeak:        ccl.ErrLeak,
	StatusExited:      ErrExited,
	StatusHang:        ErrHang,
	StatusMisuse:      ccl.ErrMisuse,
	StatusNoMemory:    ccl.ErrOutOfMemory,
	StatusTimeout:     ccl.ErrTimeout,
	StatusAborted:     ccl.ErrAborted,
	StatusRemote:      ccl.ErrRemote,
	StatusNotReady:    ErrNotReady,
	StatusBadRequest:  ErrBadRequest,
	StatusCrash:       ErrCrash,
	StatusUnsupported: ccl.ErrUnsupported,
	StatusNoHub:       ccl.ErrUnavailable,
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
