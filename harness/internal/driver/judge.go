package driver

import (
	"errors"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// judgement holds everything on which a run's status depends. Nothing else decides that.
type judgement struct {
	// ofSpecs is nil until the end of the suite, and stays so in all but the first of Ginkgo's processes.
	ofSpecs *verdict.Verdict
	// ginkgoFailed is Ginkgo's own view. It may have a reason that the specs do not show, such as an interrupt.
	ginkgoFailed bool
	// err is what went wrong before or after the specs.
	err error
	// failedElsewhere means that ranks failed to shut down in another of Ginkgo's processes.
	failedElsewhere bool
}

// judgeSpecs takes the results of all the specs that the filters selected.
func (j *judgement) judgeSpecs(results []verdict.Spec) verdict.Verdict {
	v := verdict.Of(results)
	j.ofSpecs = &v
	return v
}

// status is the run's exit status. No later error lessens a failure.
func (j *judgement) status() verdict.Status {
	ofSpecs := verdict.Pass
	if j.ofSpecs != nil {
		ofSpecs = j.ofSpecs.Status
	}
	switch {
	case ofSpecs == verdict.Fail, j.failedElsewhere:
		return verdict.Fail
	case j.err != nil:
		return StatusOf(j.err)
	case ofSpecs == verdict.Pass && j.ginkgoFailed:
		return verdict.NoRun
	default:
		return ofSpecs
	}
}

// reason says why the run is no pass, where no failed spec does.
func (j *judgement) reason() string {
	switch {
	case j.err != nil:
		return j.err.Error()
	case j.ofSpecs != nil:
		return j.ofSpecs.Reason
	default:
		return ""
	}
}

// StatusOf returns the exit status for an error outside any spec. It is never a pass.
func StatusOf(err error) verdict.Status {
	_, onRanks := errors.AsType[*diagnose.Failure](err)
	switch {
	case onRanks:
		return verdict.Fail
	case errors.Is(err, settings.ErrInvalid), errors.Is(err, fixtures.ErrUsage):
		return verdict.BadUsage
	case errors.Is(err, diagnose.ErrUnfit) && !errors.Is(err, ccl.ErrUnavailable):
		return verdict.Unfit
	default:
		return verdict.NoRun
	}
}
