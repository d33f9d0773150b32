package driver

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/ranklist"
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

// checkValues refuses the values that only a spec would otherwise find to be wrong, and put down to its ranks.
func checkValues(s *settings.Settings) error {
	if s.Calls != "" {
		if _, err := verify.ParseProgram(s.Calls); err != nil {
			return s.Refuse(&s.Calls, err)
		}
	}
	if s.IsGiven(&s.Sysfs) {
		if _, err := os.Stat(filepath.Join(s.Sysfs, "class")); err != nil {
			return s.Refuse(&s.Sysfs, fmt.Errorf("want the folder where sysfs is mounted: %w", err))
		}
	}
	return checkLabelFilter(s)
}

// checkGinkgoFlags refuses what Ginkgo would end the process for. With several processes it also refuses a pipe, which only one could read.
func checkGinkgoFlags(config types.SuiteConfig, s *settings.Settings) error {
	if _, err := types.ParseLabelFilter(config.LabelFilter); err != nil {
		return fmt.Errorf("%w: %q is not a label filter", settings.ErrInvalid, config.LabelFilter)
	}
	for _, pattern := range slices.Concat(config.FocusStrings, config.SkipStrings) {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%w: Ginkgo's focus or skip: %w", settings.ErrInvalid, err)
		}
	}
	for _, path := range []string{s.File, s.Baseline} {
		if info, err := os.Stat(path); config.ParallelTotal > 1 && err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			return fmt.Errorf(`%w: %s is a pipe, and each process of "ginkgo -p" must read it: give a file`, settings.ErrInvalid, path)
		}
	}
	return nil
}

// checkRoot refuses a root to time that no world of the plan has.
func checkRoot(s *settings.Settings, p plan.Plan) error {
	if largest := p.Largest("").Size; s.Bench.Root >= largest {
		return s.Refuse(&s.Bench.Root, fmt.Errorf("there is no rank %d: the largest world has %s", s.Bench.Root, ranklist.Count(largest)))
	}
	return nil
}

// readBaseline returns nil if the settings name none. This is the only read of it, since it may be a pipe.
func readBaseline(ctx context.Context, s *settings.Settings) (*report.Report, error) {
	if s.Baseline == "" {
		return nil, nil
	}
	earlier, err := report.ReadContext(ctx, s.Baseline)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, s.Refuse(&s.Baseline, err)
	case earlier.Figures == nil && earlier.Pairs == nil:
		const format = "%s has no bandwidths: give the report of a bench, or of a run under a launcher"
		return nil, s.Refuse(&s.Baseline, fmt.Errorf(format, s.Baseline))
	default:
		return earlier, nil
	}
}

// isReportIn reports whether a path names the folder's report, as either the folder or the file can.
func isReportIn(folder, path string) bool {
	saved := filepath.Join(folder, "report.json")
	return path != "" && (IsSameFile(path, saved) || IsSameFile(filepath.Join(path, "report.json"), saved))
}

// IsSameFile reports whether both paths lead to one file.
func IsSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
