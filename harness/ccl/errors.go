package ccl

import (
	"errors"
	"fmt"
)

// The kinds of error, for use with [errors.Is].
var (
	// ErrMisuse means that the caller broke the contract. The four kinds below it are also ErrMisuse.
	ErrMisuse = errors.New("misuse")
	// ErrInvalidArgument means that one call is wrong by itself.
	ErrInvalidArgument = Errorf(ErrMisuse, "invalid argument")
	// ErrMismatch means that ranks made calls which do not agree.
	ErrMismatch = Errorf(ErrMisuse, "ranks disagree")
	// ErrDeadlock means that calls wait for each other in a cycle.
	ErrDeadlock = Errorf(ErrMisuse, "deadlock")
	// ErrLeak means that something was created and never released.
	ErrLeak = Errorf(ErrMisuse, "leak")

	// ErrUnsupported means that the device does not declare what the call needs.
	ErrUnsupported = errors.ErrUnsupported
	// ErrUnavailable means that the backend cannot run on this host. The message says what to install.
	ErrUnavailable = errors.New("backend unavailable")
	// ErrOutOfMemory means that an allocation does not fit.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrTimeout means that a wait outlasted its context or [Seat.Timeout].
	ErrTimeout = errors.New("timed out")
	// ErrAborted means that the call's communicator was aborted by this rank.
	ErrAborted = errors.New("aborted")
	// ErrRemote means that another rank left, or failed, with the call pending.
	ErrRemote = errors.New("remote failure")
)

// Errorf returns an error of the given kind whose message is exactly the formatted text.
// [errors.Is] finds in it the kind, and any error that the format wraps with %w.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind: kind, cause: fmt.Errorf(format, args...)}
}

type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }
