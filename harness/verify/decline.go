package verify

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// declinedError is a [ccl.ErrUnsupported] that all ranks get, so that they are still in step after it.
// It is for a mode that the device declares, and that turns out not to be had on this machine.
type declinedError struct{ reason string }

func (e *declinedError) Error() string { return e.reason }
func (*declinedError) Unwrap() error   { return ccl.ErrUnsupported }

func isDeclined(err error) bool {
	_, is := errors.AsType[*declinedError](err)
	return is
}

// agreeOnDecline takes this rank's result of something that all have tried. If that was a [ccl.ErrUnsupported] on any rank,
// all get a [declinedError] with the reason. Any other error is returned as it is.
func (r *Runner) agreeOnDecline(own error, reason string) error {
	declines := errors.Is(own, ccl.ErrUnsupported)
	if own != nil && !declines {
		return own
	}
	anyDeclines, err := r.holdsOnAnyRank(declines)
	if err != nil || !anyDeclines {
		return err
	}
	return &declinedError{reason: reason}
}
