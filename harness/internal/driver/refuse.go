package driver

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/metrics"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Refuse ends a run that cannot begin. If the error is a [*settings.Refusal] that says
// where the reports were to go, it writes them, so that the folder does not keep an earlier run's pass.
func Refuse(err error, version string) Result {
	s := settings.Default()
	if refusal, ok := errors.AsType[*settings.Refusal](err); ok {
		s.ReportDir = refusal.ReportDir
		s.Baseline = refusal.Baseline
		s.MetricsFile = refusal.MetricsFile
	}
	return refuseWith(s, err, version)
}

func refuseWith(s *settings.Settings, err error, version string) Result {
	var r recorder
	if isFollower(s) {
		s = withOnlyPassesToReplace(*s, err)
	}
	beginErr := r.begin(s, types.SuiteConfig{}, version)
	if r.keepsJSON {
		beginErr = nil // that is a second refusal, and no failure to write
	}
	r.fail(err)
	writeErr := r.finish()
	return Result{Status: r.Status(), Err: errors.Join(err, beginErr, writeErr)}
}

// withOnlyPassesToReplace is for a task whose paths may be the first task's too. That writes there, unless it has not even begun.
// A first task that is lost may have finished, so a pass that was written since this process started is then left alone.
func withOnlyPassesToReplace(s settings.Settings, cause error) *settings.Settings {
	_, isLoss := errors.AsType[*fixtures.Loss](cause)
	isOfThisRun := func(path string) bool {
		info, err := os.Stat(path)
		return isLoss && err == nil && info.ModTime().After(processStart)
	}
	if !holdsAPass(s.ReportDir) || isOfThisRun(filepath.Join(s.ReportDir, "report.json")) {
		s.ReportDir = ""
	}
	if !metrics.HoldsAPass(s.MetricsFile) || isOfThisRun(s.MetricsFile) {
		s.MetricsFile = ""
	}
	return &s
}

// isFollower reports whether this is a launched task but the first, even if the settings that give the job's size were refused.
func isFollower(s *settings.Settings) bool {
	for _, size := range []int{s.JobSize, fixtures.MaxTasks} {
		if launch, _ := fixtures.DetectLaunch(s.Launcher, size); launch != nil {
			return launch.Task > 0
		}
	}
	return false
}

func holdsAPass(folder string) bool {
	if info, err := os.Stat(filepath.Join(folder, "report.json")); folder == "" || err != nil || !info.Mode().IsRegular() {
		return false
	}
	saved, err := report.Read(folder)
	return err == nil && saved.Verdict == report.Pass
}

// RefuseReportDir returns the error for a report-dir that cannot be written. That is bad input, unless the machine has run out of something.
func RefuseReportDir(s *settings.Settings, err error) error { return refusePath(s, &s.ReportDir, err) }

// refusePath is [RefuseReportDir] for any field of s that names where to write.
func refusePath(s *settings.Settings, field *string, err error) error {
	switch {
	case proc.ShortageOf(err) != nil:
		return ccl.Errorf(ccl.ErrUnavailable, "%w", proc.ExplainShortage(err))
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return ccl.Errorf(ccl.ErrUnavailable, "%w. Make room there, or choose another %s", err, s.KeyOf(field).Name)
	case errors.Is(err, syscall.EFBIG):
		return ccl.Errorf(ccl.ErrUnavailable, `%w. Raise the limit on the size of files with "ulimit -f"`, err)
	default:
		return s.Refuse(field, err)
	}
}
