package driver

import (
	"errors"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// StatusOf returns the exit status for an error outside any spec. It is never a pass.
func StatusOf(err error) verdict.Status {
	failure, onRanks := errors.AsType[*diagnose.Failure](err)
	switch {
	case onRanks && !failure.Unavailable:
		return verdict.Fail
	case errors.Is(err, settings.ErrInvalid), errors.Is(err, fixtures.ErrUsage):
		return verdict.BadUsage
	case errors.Is(err, diagnose.ErrUnfit) && !errors.Is(err, ccl.ErrUnavailable):
		return verdict.Unfit
	default:
		return verdict.NoRun
	}
}
