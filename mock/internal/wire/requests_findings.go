package wire

import "github.com/allcheck/allcheck/harness/ccl"

// The variables by which a drop-in library knows the running test.
const (
	// TestVariable holds its name. Any framework may set it.
	TestVariable = "ALLCHECK_CURRENT_TEST"
	// PytestVariable is pytest's own.
	PytestVariable = "PYTEST_CURRENT_TEST"
	// OuterTestVariable holds the value that pytest's had when the program was started.
	OuterTestVariable = "_ALLCHECK_OUTER_TEST"
)

// MaxTestName is the room in bytes for a test's name. A longer one is cut.
const MaxTestName = 512

// ReportMisuse records a mistake that a drop-in library has seen for itself. The reply's error is the finding.
//
//wire:request "refused call"
type ReportMisuse struct {
	// GPU is the calling thread's, or -1. Where each rank has a thread, it tells the rank.
	GPU ccl.Location
	// Problem is as in "ncclGroupEnd: this thread has no open group". It names neither the rank nor the site.
	Problem string
	// IsRefusal says that the real library refuses the call too, and with the same result.
	IsRefusal bool
	// Test, if set, is the earlier test that made the mistake.
	Test string
}

// ReportUnsupported records that the program needs what the mock lacks. The reply's error is the finding.
//
//wire:request "refused call"
type ReportUnsupported struct {
	// GPU is the calling thread's, or -1.
	GPU ccl.Location
	// Feature is as in "cudaGraphLaunch" or "a kernel launch".
	Feature string
	// Advice says what to do instead. It may be empty.
	Advice string
}

// Introduce is the first request of a program's process, unless that is a rank of the harness.
//
//wire:request
type Introduce struct {
	// Lineage is the process, then its parent, and so on, as far as it can tell.
	Lineage []Process
	// IsSuite says that it runs under a test framework, whether or not a test has begun.
	IsSuite bool
	// IsMeantToDie says that a test has started it in order to see it die, so that it will release nothing.
	IsMeantToDie bool
}

// Process is one process of a program.
type Process struct{ PID int }

// EnterTest says that the thread's requests are from now on those of another test.
//
//wire:request
type EnterTest struct {
	// Name is empty outside any test.
	Name string
	// IsParallel says that the process's other threads may be running other tests.
	IsParallel bool
}

// NoteQuery names a function that the process has called before it had any buffer or communicator.
//
//wire:request
type NoteQuery struct{ Function string }

// ExpectMisuse declares that this process, or one that descends from it, is about to make a mistake. It gives a [Result.Handle].
//
//wire:request "expect misuse"
type ExpectMisuse struct {
	// Text is the finding's kind, or a part of its title or message. If it is empty, any mistake but a leak will do.
	Text string
}

// EndExpectation ends what [ExpectMisuse] began. If the mistake has not come, or does not soon, the reply's error is a finding.
//
//wire:request "end of expected misuse"
type EndExpectation struct{ Expectation uint64 }

// The requests below are those of a runner: a test framework that shows each test's findings itself. Their test is the thread's.

// BeginTest says that the process is a runner, and begins its test. Outside any test it says only the first.
//
//wire:request
type BeginTest struct{}

// FindProcess gives, as [Result.Number], the id of another process that is connected, and is in the test or descends from this one.
// It gives 0 past the last. If such a process has ended, the findings of its exit are still to come.
//
//wire:request
type FindProcess struct{ Index int }

// TakeFinding gives a finding of the test that no runner has taken. Outside any test it gives one of any test that is not running.
// The reply's error is the name of the finding's test followed by its message, and [Result.Number] is the name's length in bytes.
// There is no error if there is no such finding.
//
//wire:request
type TakeFinding struct{ WithLeaks bool }

// GiveUpTest says that the test has ended early. Its leaks that no runner has taken, and whatever it does from now on, are no findings.
//
//wire:request
type GiveUpTest struct {
	// IsExpected says that the test was expected to fail. Its findings so far become remarks.
	IsExpected bool
}

// JudgeLeaks makes findings of what the process's tests have made and not released, without waiting for its exit.
// It gives their number as [Result.Number].
//
//wire:request
type JudgeLeaks struct {
	// OnlyCount records nothing.
	OnlyCount bool
}
