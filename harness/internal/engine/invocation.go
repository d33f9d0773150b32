package engine

import (
	"errors"
	"io"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Invocation stands in for the *testing.T of harness.Run when a command line runs the specs.
type Invocation struct {
	// Program is what a replay command starts with.
	Program string
	// Flags holds settings by key.
	Flags          map[string]string
	Verbose, Color bool
	// Version goes into the report.
	Version string
	// FailFast leaves the specs after the first failure unrun.
	FailFast bool
	// OneWorld has "auto" choose only the largest world, and only GPUs if there are any.
	OneWorld bool
	// RanksAlone is the ranks setting where no launcher and no flag gives one.
	RanksAlone string
	// Quiet leaves stdout to the specs: nothing is said of those that pass, and any other line starts with "# ".
	Quiet bool
	// Live is where specs may print as they run.
	Live io.Writer

	// Status and Err are the result.
	Status verdict.Status
	Err    error
}

// RankArguments are those of a command line's rank processes. They only make the processes easy to spot.
var RankArguments = []string{"rank"}

// IsRank reports whether this process was started to serve a driver.
func IsRank() bool { return fixtures.IsRank() }

// Name is empty, since there is no test to select.
func (*Invocation) Name() string { return "" }

// Fail is called after the verdict has set the status, unless Ginkgo has its own reason, such as an interrupt.
func (i *Invocation) Fail() {
	if i.Status == verdict.Pass {
		i.Status = verdict.NoRun
	}
}

// Error takes what went wrong before or after the specs. It does not lessen a failure.
func (i *Invocation) Error(args ...any) {
	i.Err = args[0].(error)
	_, onRanks := errors.AsType[*Failure](i.Err)
	switch {
	case i.Status == verdict.Fail || onRanks:
		i.Status = verdict.Fail
	case errors.Is(i.Err, settings.ErrInvalid), errors.Is(i.Err, fixtures.ErrUsage):
		i.Status = verdict.BadUsage
	case errors.Is(i.Err, ccl.ErrUnavailable):
		i.Status = verdict.NoRun
	case errors.Is(i.Err, ErrUnfit):
		i.Status = verdict.Unfit
	default:
		i.Status = verdict.NoRun
	}
}

// NewPool returns a pool with nothing running.
func NewPool(s *settings.Settings, seed int64, backends []ccl.Backend, rankArguments []string) *Pool {
	return &Pool{Config: Config{Settings: s.All(), Timeout: s.Timeout, Seed: seed}, Backends: backends, Args: rankArguments, Output: io.Discard}
}
