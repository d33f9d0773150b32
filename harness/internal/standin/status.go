package standin

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/verdict"
)

// summaryWriter keeps what the driver prints.
type summaryWriter struct{ *run }

func (w summaryWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.summary.Write(text)
}

// decide sets the exit status, unless the spec has already.
func (r *run) decide(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status == nil {
		r.status = &status
	}
}

// restate ends the text and the file, and gives the result nccl-tests' status.
func (r *run) restate(result driver.Result) driver.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.output != nil {
		if err := r.output.Close(r.closingRemarks()); err != nil {
			result.Err = errors.Join(result.Err, fmt.Errorf("-J: %w", err))
		}
	}
	if r.status != nil && *r.status == nccltests.StatusOK && r.output.Checked == 0 && result.Status == verdict.NoRun {
		result.Status = verdict.Pass // as it was asked to; the reports still say that nothing was checked
	}
	status := r.statusOf(result)
	if tooFew, ok := errors.AsType[*plan.TooFewGPUs](result.Err); ok {
		fmt.Fprint(r.stderr, describeTooFew(tooFew))
		return driver.Result{Status: nccltests.StatusNotImplemented}
	}
	hasFailed := status != nccltests.StatusOK && !r.isRefused
	if summary := strings.TrimSpace(r.summary.String()); summary != "" && (hasFailed || r.hasReports) {
		perf.Comment(r.stderr, summary)
	}
	result.Status = verdict.Status(status)
	return result
}

func describeTooFew(tooFew *plan.TooFewGPUs) string {
	where := "on " + tooFew.Host
	if _, isGiven, _ := nccltests.FirstDevice(os.Getenv); isGiven {
		where += " from NCCL_TESTS_DEVICE on, which must differ between the processes of a host"
	}
	const format = "Invalid number of GPUs: %d requested but only %d were found %s.\nPlease check the number of processes and GPUs per process.\n"
	return fmt.Sprintf(format, tooFew.Wanted, tooFew.Found, where)
}

// statusOf is a pass only if the spec and the driver both say so.
func (r *run) statusOf(result driver.Result) int {
	_, isLoss := errors.AsType[*fixtures.Loss](result.Err)
	switch {
	case r.status != nil && *r.status != nccltests.StatusOK:
		return *r.status
	case r.status != nil && result.Status == verdict.Pass && result.Err == nil:
		return nccltests.StatusOK
	case r.ctx.Err() != nil:
		return nccltests.StatusInterrupted
	case result.Status == verdict.BadUsage:
		return nccltests.StatusBadUsage
	case result.Status == verdict.Fail: // as the ranks started or ended
		return nccltests.StatusNCCLError
	case result.Status == verdict.NoRun && r.output == nil && !isLoss:
		return nccltests.StatusCUDAError
	default:
		return nccltests.StatusInternal
	}
}

// statusOfFailure is for a body that has failed on the ranks.
func statusOfFailure(err error) int {
	failure, isOnRanks := errors.AsType[*diagnose.Failure](err)
	switch {
	case !isOnRanks:
		return nccltests.StatusInternal
	case failure.HasStall || failure.OnlyTimedOut:
		return nccltests.StatusTimeout
	default:
		return nccltests.StatusNCCLError
	}
}

// closingRemarks say who has printed the table, and what it does not show.
func (r *run) closingRemarks() []string {
	remarks := append([]string{fmt.Sprintf("version %s, standing in for nccl-tests %s", r.version, nccltests.Version)}, r.remarks...)
	switch totals := r.output.Totals; {
	case r.command.Method.Checks == 0:
		remarks = append(remarks, "this run verified nothing, since it had -c 0")
	case totals.Checked == 0:
		remarks = append(remarks, "this run verified nothing")
	case totals.Unjudged > 0:
		const format = "%d results are N/A and were not verified: on so many ranks, their type is too coarse to tell a right average from a wrong one"
		remarks = append(remarks, fmt.Sprintf(format, totals.Unjudged))
	}
	return remarks
}
