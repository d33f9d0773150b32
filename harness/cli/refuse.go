package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/settings"
)

// loadSettings takes the flags by key. If it fails it writes the reports of that, and its error is an [exit].
func (p Program) loadSettings(ctx context.Context, flags map[string]string) (*settings.Settings, error) {
	s, err := settings.LoadContext(ctx, flags)
	if err != nil {
		return nil, p.refuse(err)
	}
	return s, nil
}

func (p Program) refuse(err error) exit {
	if refusal, ok := errors.AsType[*settings.Refusal](err); ok && refusal.ReportDir != "" {
		removeStaleMockFiles(refusal.ReportDir)
	}
	result := driver.Refuse(err, p.version())
	return exit{status: result.Status, err: result.Err}
}

func writesReports(cmd *cobra.Command) bool { return cmd.Flags().Lookup("report-dir") != nil }

// refuseUsage returns the [exit] for a command line that is wrong. If the command would have written reports, it writes those of the refusal.
func (p Program) refuseUsage(ctx context.Context, cmd *cobra.Command, args []string, usageErr error) exit {
	err := ccl.Errorf(settings.ErrInvalid, "%w\nSee %q", usageErr, p.Name+" --help")
	flags := pathFlagsIn(args)
	if !writesReports(cmd) && flags["report-dir"] == "" && flags["metrics-file"] == "" { // with either flag, it is the command's name that is wrong
		return p.refuse(err)
	}
	s, loadErr := settings.LoadContext(ctx, flags)
	if refusal, ok := errors.AsType[*settings.Refusal](loadErr); ok {
		s = &settings.Settings{ReportDir: refusal.ReportDir, Baseline: refusal.Baseline, MetricsFile: refusal.MetricsFile}
	}
	return p.refuse(s.RefusalOf(err))
}

// pathFlagsIn finds the flags that say where the reports go, in a command line whose other flags may be wrong.
func pathFlagsIn(args []string) map[string]string {
	given := map[string]string{}
	for i, arg := range args {
		if arg == "--" {
			break
		}
		flag, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		if slices.Contains([]string{"--report-dir", "--baseline", "--metrics-file", "--" + settings.ConfigFlag}, flag) {
			given[strings.TrimPrefix(flag, "--")] = value
		}
	}
	return given
}
