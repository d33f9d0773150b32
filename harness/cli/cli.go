// Package cli is allcheck's command line. Given suites and backends it makes a
// program with the commands run, bench, doctor and version, so that a vendor can build its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Program is a command line. Declare its specs before [Program.Main], as for a test.
type Program struct {
	// Name is the command's name in help and in replay commands.
	Name string
	// Version is what the version command prints. The default is the module's.
	Version  string
	Backends []ccl.Backend
	// Mock, if set, adds the mock command.
	Mock *Mock
	// Score, if set, adds the faults command. Package fault has the function.
	Score func(ctx context.Context, out io.Writer, settings ccl.Settings, dropIn bool, faults []string) (allCaught bool, err error)
}

// Mock is what the mock command needs. Package dropin has both functions.
type Mock struct {
	Libraries func(context.Context) (folder string, err error)
	Run       func(context.Context, ccl.Settings, *exec.Cmd) error
}

// exit ends a command with a status. Any other error is bad usage.
type exit struct {
	status verdict.Status
	err    error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

// Main runs the command in os.Args, and returns its exit status: 0 passed; 1 a check
// failed; 2 bad usage or settings; 3 could not run, or checked nothing; 4 correct, but too slow or unhealthy.
func (p Program) Main() int {
	if engine.IsRank() {
		return p.finish(p.runSpecs(&engine.Invocation{}))
	}
	root := &cobra.Command{
		Use:   p.Name,
		Short: "Check that distributed collectives are right, and name the rank, call and element if not",
		Long: `Check that distributed collectives are right, and name the rank, call and element if not.

Settings come from defaults, then the nearest ginkgo.yml, then ALLCHECK_* variables, then flags.

Exit status:
  0  passed
  1  a check failed: wrong data, misuse, a hang or a crash
  2  bad usage or settings
  3  could not run, or checked nothing
  4  correct, but too slow, or a GPU is unhealthy or missing`,
		Example:       p.examples("doctor", "run", "run --backends nccl --ranks 8"),
		Version:       p.version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return errors.Join(cmd.Help(), exit{status: verdict.BadUsage})
		},
	}
	root.AddCommand(p.runCommand(), p.benchCommand(), p.doctorCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println(p.Name, "version", p.version()) },
	})
	if p.Mock != nil {
		root.AddCommand(p.mockCommand())
	}
	if p.Score != nil {
		root.AddCommand(p.faultsCommand())
	}
	return p.finish(root.Execute())
}

func (p Program) finish(err error) int {
	ending, hasStatus := errors.AsType[exit](err)
	if err != nil && !hasStatus {
		ending = exit{verdict.BadUsage, fmt.Errorf("%w\nSee %q", err, p.Name+" --help")}
	}
	if ending.err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, ending.err)
	}
	return int(ending.status)
}

func (p Program) examples(arguments ...string) string {
	text := ""
	for _, line := range arguments {
		text += "\n  " + p.Name + " " + line
	}
	return text[1:]
}

func (p Program) version() string {
	version := p.Version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (p Program) runCommand() *cobra.Command {
	invocation := &engine.Invocation{Program: p.Name, Color: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""}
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
			invocation.Flags = givenSettings(cmd)
			return p.runSpecs(invocation)
		},
	}
	p.addSettings(cmd)
	cmd.Flags().BoolVarP(&invocation.Verbose, "verbose", "v", false, "print each spec, and what the ranks print")
	cmd.Flags().BoolVar(&invocation.FailFast, "fail-fast", false, "stop at the first spec that fails")
	return cmd
}

func (p Program) runSpecs(invocation *engine.Invocation) error {
	invocation.Version = p.version()
	harness.Run(invocation, p.Name, p.Backends...)
	return exit{invocation.Status, invocation.Err}
}
