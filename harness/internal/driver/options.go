package driver

import (
	"context"
	"io"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Options is all that a caller tells the driver. The fields down to Output are required.
type Options struct {
	// Context cuts the run short when it ends, as an interrupt.
	Context context.Context
	// Description names the suite.
	Description string
	Backends    []ccl.Backend
	Settings    *settings.Settings
	Timing      timing.Driver
	// RankArgs are the arguments with which a copy of this executable comes to call [Serve].
	RankArgs []string
	// Output takes the summary, and whatever Display adds.
	Output io.Writer

	// RanksWithoutLauncher, if not 0, replaces the ranks setting unless a launcher started this process.
	RanksWithoutLauncher int
	// RanksPerTask, if not 0, gives each task so many ranks, with or without a launcher.
	RanksPerTask int
	// LargestWorldOnly has "auto" choose only each backend's largest world, and only GPU backends if there are any.
	LargestWorldOnly bool
	// RefuseUntestedGPUs ends the run if "backends: auto" cannot test a GPU that the host has. Otherwise that is a warning.
	RefuseUntestedGPUs bool
	// FailFast leaves the specs after the first failure unrun, as Ginkgo's flag of that name also does.
	FailFast bool
	// NoSuiteTimeout lifts Ginkgo's limit on the time of the whole run. Every wait on a rank has its own.
	NoSuiteTimeout bool
	// BlameWithoutReport searches for the culprit of a failure even if there is no report-dir.
	BlameWithoutReport bool

	// Display says how each spec is shown, and Color whether [Verbose] may use colour.
	Display Display
	Color   bool
	// AnnounceRounds prints a line for each round of the search for a culprit.
	AnnounceRounds bool
	// Live, if set, is where specs may print as they run: see package live.
	Live io.Writer
	// OnError, if set, is told [Result.Err] while the job's other tasks are still waiting, since a launcher
	// may kill this one as soon as they exit. It is not called on a task whose log would only repeat the first's.
	OnError func(error)
	// Restate, if set, words the result as the caller's exit status has it, before OnError and the other tasks are told.
	// It is not called for a result that another task has given. The reports keep their own status.
	Restate func(Result) Result
	// ReplayCommand, if set, words the command that is given with a failure to run it again.
	ReplayCommand func(Replay) string

	// Version goes into the report. The default is the main module's.
	Version string
	// TestName is that of the Go test that makes the run, if one does. Ginkgo checks it under "ginkgo -p".
	TestName string
}

// Display is a way of showing the specs as they run.
type Display int

// The displays.
const (
	// GinkgoReport leaves it to Ginkgo and its flags.
	GinkgoReport Display = iota
	// Verbose is Ginkgo's verbose report, with what the ranks print.
	Verbose
	// Progress is a bar on a terminal, and a line for each spec in a log. Failures are printed whole.
	Progress
	// FailuresOnly is [Progress] with nothing said of the specs that do not fail.
	FailuresOnly
)

// Result is how a run ended. Under a launcher, every task has the first one's status.
type Result struct {
	Status verdict.Status
	// Err is what went wrong outside any spec, if anything did. The status is then not a pass.
	Err error
}
