package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// withRanks returns a copy of the settings with one world size, which is checked as the user's would be.
func withRanks(s *settings.Settings, ranks int) (*settings.Settings, error) {
	return s.With(map[string]string{s.KeyOf(&s.Ranks).Name: strconv.Itoa(ranks)})
}

// checkLabelFilter refuses a filter at which Ginkgo would end the process.
func checkLabelFilter(s *settings.Settings) error {
	if s.LabelFilter == "" {
		return nil
	}
	if _, err := types.ParseLabelFilter(s.LabelFilter); err != nil {
		return s.Refuse(&s.LabelFilter, fmt.Errorf("%q is not a label filter", s.LabelFilter))
	}
	return nil
}

// checkBaseline refuses at the start a baseline that only a late spec would otherwise read.
func checkBaseline(s *settings.Settings) error {
	if s.Baseline == "" {
		return nil
	}
	earlier, err := report.Read(s.Baseline)
	switch {
	case err != nil:
		return s.Refuse(&s.Baseline, err)
	case earlier.Figures == nil && earlier.Pairs == nil:
		const format = "%s has no bandwidths: give the report of a bench, or of a run under a launcher"
		return s.Refuse(&s.Baseline, fmt.Errorf(format, s.Baseline))
	case s.ReportDir != "" && isReportIn(s.ReportDir, s.Baseline):
		return s.Refuse(&s.Baseline, errors.New("this run's report would replace it: copy it elsewhere, or choose another report-dir"))
	default:
		return nil
	}
}

// isReportIn reports whether a path names the folder's report, as either the folder or the file can.
func isReportIn(folder, path string) bool {
	return isSameFile(path, folder) || isSameFile(path, filepath.Join(folder, "report.json"))
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
