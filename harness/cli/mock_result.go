package cli

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/verdict"
)

// mockRun is what happened when a program was run on the mock.
type mockRun struct {
	// err is what [Mock.Run] returned.
	err error
	// programExit is nil if the program never ran.
	programExit *proc.Exit
	interrupted bool
	notes       finding.Notes
}

func (r mockRun) programFailed() bool {
	return r.programExit != nil && r.programExit.ShellStatus() != 0
}

// mockResult is what a [mockRun] amounts to.
type mockResult struct {
	run    mockRun
	status verdict.Status
	// err is what to print. It is nil for a pass, and for a failure of the program's own.
	err error
	// findings fail the run, and allowedLeaks do not.
	findings     []error
	allowedLeaks []error
	// isProgramsOwn says that the status is a failure of the program's, and none of the mock's.
	isProgramsOwn bool
}

// judgeMockRun puts the mock's findings before the program's own exit status, since a program may ignore an error or die of one.
func judgeMockRun(run mockRun, allowLeaks bool) mockResult {
	err := run.err
	result := mockResult{run: run, findings: findingsIn(err)}
	if allowLeaks && errors.Is(err, ccl.ErrLeak) {
		result.allowedLeaks, result.findings = partLeaks(result.findings)
		err = errors.Join(result.findings...)
	}
	if notShown := finding.NotShown(result.findings); run.programFailed() && len(notShown) < len(result.findings) {
		err = errors.Join(notShown...) // the program's test runner has failed for the others
	}
	switch {
	case errors.Is(err, ccl.ErrUnavailable):
		result.status = verdict.NoRun
		result.err = err
	case errors.Is(err, ccl.ErrMisuse):
		result.status = verdict.Fail
		result.err = fmt.Errorf("the mock found misuse\n%w%s", err, causeOfLeaks(run, result.findings))
	case errors.Is(err, ccl.ErrUnsupported):
		result.status = verdict.NoRun
		result.err = fmt.Errorf("the program needs what the mock lacks, so it was not checked\n%w", err)
	case run.programFailed():
		result.status = verdict.Status(run.programExit.ShellStatus())
		result.isProgramsOwn = true
	case run.interrupted:
		result.status = verdict.NoRun
		result.err = errors.New("interrupted")
	case err != nil:
		result.status = verdict.BadUsage
		result.err = err
	}
	return result
}

// findingsIn returns the findings that an error of [Mock.Run] joins, or nil if it is about something else.
func findingsIn(err error) []error {
	isFinding := errors.Is(err, ccl.ErrMisuse) || errors.Is(err, ccl.ErrUnsupported)
	if !isFinding || errors.Is(err, ccl.ErrUnavailable) {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{err}
}

func partLeaks(findings []error) (leaks, others []error) {
	for _, found := range findings {
		if errors.Is(found, ccl.ErrLeak) {
			leaks = append(leaks, found)
		} else {
			others = append(others, found)
		}
	}
	return leaks, others
}

// causeOfLeaks tells, on a new line, of a failure that the leaks would hide and that is their likely cause.
func causeOfLeaks(run mockRun, findings []error) string {
	_, mistakes := partLeaks(findings)
	if !run.programFailed() || len(mistakes) > 0 {
		return ""
	}
	cause := fmt.Sprintf("\nthe program %s", run.programExit)
	segfault := proc.Exit{Signal: syscall.SIGSEGV}
	if run.programExit.ShellStatus() == segfault.ShellStatus() {
		cause += ", as happens if the host touches device memory"
	}
	return cause
}

// addAdvice says what to try after a failure. The seed is nil if the user gave none.
func (r *mockResult) addAdvice(seed *int64) {
	if errors.Is(r.err, ccl.ErrTimeout) {
		r.err = errors.Join(r.err, errors.New("if that rank is only slow, raise --timeout"))
	}
	if seed != nil && r.status != verdict.Pass && r.run.programExit != nil {
		r.err = errors.Join(r.err, fmt.Errorf("--seed %d replays this order", *seed))
	}
}
