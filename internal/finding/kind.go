package finding

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Kind returns the narrowest kind that report.json has for a finding.
func Kind(err error) string {
	switch {
	case errors.Is(err, ccl.ErrUnsupported):
		return "unsupported"
	case errors.Is(err, ccl.ErrMismatch):
		return "mismatch"
	case errors.Is(err, ccl.ErrDeadlock):
		return "deadlock"
	case errors.Is(err, ccl.ErrLeak):
		return "leak"
	case errors.Is(err, ccl.ErrInvalidArgument):
		return "invalid argument"
	case errors.Is(err, ccl.ErrTimeout):
		return "timeout"
	case errors.Is(err, ccl.ErrRemote):
		return "early exit"
	default:
		return "misuse"
	}
}
