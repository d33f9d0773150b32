package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// rankArgument is that of the command's rank processes. It only makes them easy to spot.
const rankArgument = "rank"

func (p Program) runCommand() *cobra.Command {
	var verbose, failFast bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the specs",
		Args:  cobra.NoArgs,
		Example: p.examples(
			"run                                  # the mock, and NCCL where there is a GPU",
			"run --backends nccl --expect-gpus 8  # fail unless all eight are there",
			"run --label-filter area:health",
			"run --report-dir out                 # under srun, mpirun or torchrun, the copies form one job",
			"run --backends nccl --nccl-library /opt/vendor/libxccl.so"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := p.loadSettings(cmd.Context(), givenSettings(cmd))
			if err != nil {
				return err
			}
			options := p.driverOptions(cmd.Context(), s)
			options.FailFast = failFast
			options.Color = term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""
			if verbose {
				options.Display = driver.Verbose
			}
			return runSpecs(options)
		},
	}
	addConfigFlag(cmd)
	p.addSettings(cmd)
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print each spec, and what the ranks print")
	cmd.Flags().BoolVar(&failFast, "fail-fast", false, "stop at the first spec that fails")
	return cmd
}

// driverOptions are those that the commands which run specs have in common.
func (p Program) driverOptions(ctx context.Context, s *settings.Settings) driver.Options {
	stderr := outputTo(ctx, os.Stderr)
	return driver.Options{
		Context:            ctx,
		Description:        p.Name,
		Backends:           p.Backends,
		Settings:           s,
		Timing:             timing.Default().Driver,
		RankArgs:           []string{rankArgument},
		Output:             outputTo(ctx, os.Stdout),
		RefuseUntestedGPUs: true,
		NoSuiteTimeout:     true,
		BlameWithoutReport: true,
		Display:            driver.Progress,
		AnnounceRounds:     true,
		OnError:            func(err error) { fmt.Fprintf(stderr, "%s: %s\n", p.Name, console.Clean(err.Error())) },
		ReplayCommand:      p.replayCommand,
		Version:            p.version(),
	}
}

// runSpecs returns an [exit] with no error of its own, since the options' OnError has printed that.
func runSpecs(options driver.Options) error { return exit{status: driver.Run(options).Status} }
