package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/internal/compare"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/verdict"
)

// compareFlags are those of the compare command, which reads no settings.
type compareFlags struct {
	compare.Options
	asJSON   bool
	baseline string
}

func (p Program) compareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare A.json B.json...",
		Short: "Set reports side by side: before and after a change, or a fleet that was run host by host",
		Long: `Set reports side by side, and show what differs in versions, verdicts and bandwidth.

Two reports are a before and an after. Of more, those of the same hosts are each set against the first,
and those of different hosts are a fleet, whose outliers are named. A report's folder may stand for it.

Exit status, to which a "before" adds nothing of its own:
  0  all passed, and none is slower or has checked less
  1  a check failed in one of the runs
  2  bad usage, or a damaged report
  3  a run was not finished, or something could not be compared
  4  slower than before or than the fleet, or unfit by its own report`,
		Example: p.examples("compare before/ after/", "compare fleet/* --write-baseline baseline.json", "compare before/* after/* --json"),
		Args:    cobra.MinimumNArgs(2),
		RunE:    func(cmd *cobra.Command, paths []string) error { return p.compare(cmd.Context(), paths, flags) },
	}
	cmd.Flags().Func("tolerance", "the `percent` by which a bandwidth may be lower (default: 15 on GPUs, 75 without)", flags.setTolerance)
	cmd.Flags().Func("write-baseline", "write the median of each figure to this `file`, for the baseline setting", flags.setBaseline)
	cmd.Flags().BoolVar(&flags.Fleet, "fleet", false, "take each report for a machine of its own, whatever its hosts are called")
	cmd.Flags().BoolVar(&flags.SameVersions, "same-versions", false, "exit 4 if a driver, a firmware or a library differs")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON, with nothing left out")
	return cmd
}

func (f *compareFlags) setTolerance(text string) error {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if isValid := err == nil && percent >= 0 && percent < 100; !isValid {
		return errors.New(`want a percentage below 100, such as "15%"`)
	}
	f.Tolerance = &percent
	return nil
}

func (f *compareFlags) setBaseline(path string) error {
	if path == "" || os.IsPathSeparator(path[len(path)-1]) {
		return errors.New("want the name of a file")
	}
	f.baseline = path
	return nil
}

func (p Program) compare(ctx context.Context, paths []string, flags compareFlags) error {
	refuse := func(err error) error {
		return exit{status: verdict.BadUsage, err: errors.New(console.Clean(err.Error()))}
	}
	if flags.baseline != "" {
		if err := compare.CheckBaselinePath(ctx, flags.baseline, paths); err != nil {
			return refuse(fmt.Errorf("--write-baseline: %w", err))
		}
	}
	comparison, err := compare.Files(ctx, paths, flags.Options)
	if err != nil {
		return refuse(fmt.Errorf("nothing was compared:\n%w", err))
	}
	if flags.baseline != "" {
		comparison.WriteBaseline(flags.baseline, p.version())
	}
	if err := printComparison(comparison, flags.asJSON); err != nil {
		status := comparison.ExitStatus
		if status == verdict.Pass {
			status = verdict.NoRun
		}
		return exit{status: status, err: fmt.Errorf("cannot print the comparison: %w", err)}
	}
	return exit{status: comparison.ExitStatus}
}

func printComparison(comparison *compare.Comparison, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Print(comparison.Text())
		return err
	}
	text, err := comparison.JSON()
	if err != nil {
		return err
	}
	_, err = fmt.Print(text)
	return err
}
