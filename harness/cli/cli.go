// Package cli is allcheck's command line. Given suites and backends it makes a
// program with the commands run, bench, burn, compare, doctor and version, so that a vendor can build its own.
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
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/standin"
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

// exit is the error that ends a command with a status, and prints err unless that is nil. Any other error is bad usage.
type exit struct {
	status verdict.Status
	err    error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

// Main runs the command in os.Args, and returns its exit status: 0 passed; 1 a check
// failed; 2 bad usage or settings; 3 could not run, or did not check all that was asked for; 4 correct, but too slow or unhealthy.
//
// Called as all_reduce_perf or another of nccl-tests' programs, it is that program, and has its statuses.
//
// The ranks are copies of the program, in which Main does not return. Whatever comes before it happens in every process.
func (p Program) Main() int {
	if driver.IsRank() {
		err := driver.Serve(p.Name, standin.PrepareRank(os.Args, p.Backends))
		return p.finish(exit{status: verdict.NoRun, err: err})
	}
	if status, isStandIn := p.standIn(); isStandIn {
		return status
	}
	// The signals stay caught until the process exits. A launcher that has
	// seen another task exit sends SIGTERM, which must not change the status.
	root := p.rootCommand()
	ctx := context.Background()
	if cmd, _, err := root.Find(os.Args[1:]); err == nil && writesReports(cmd) {
		ctx, _ = driver.CatchSignals()
	}
	cmd, err := root.ExecuteContextC(ctx)
	ending, hasStatus := errors.AsType[exit](err)
	if err != nil && !hasStatus {
		ending = p.refuseUsage(ctx, cmd, os.Args[1:], err)
	}
	return p.finish(ending)
}

func (p Program) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   p.Name,
		Short: "Check that distributed collectives are right, and name the rank, call and element if not",
		Long: `Check that distributed collectives are right, and name the rank, call and element if not.

Settings come from defaults, then the nearest ginkgo.yml, then ALLCHECK_* variables, then flags.

Called as all_reduce_perf or another of nccl-tests' programs, through a link or as its first argument, this is that program.

Exit status:
  0  passed
  1  a check failed: wrong data, misuse, a hang or a crash
  2  bad usage or settings
  3  could not run, or did not check all that was asked for
  4  correct, but too slow, unhealthy, or short of what an expect setting asks for`,
		Example:       p.examples("doctor", "run", "run --backends nccl --ranks 8"),
		Version:       p.version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return exit{status: verdict.BadUsage, err: cmd.Help()}
		},
	}
	root.AddCommand(p.runCommand(), p.benchCommand(), p.burnCommand(), p.compareCommand(), p.doctorCommand(), p.versionCommand())
	if p.Mock != nil {
		root.AddCommand(p.mockCommand())
	}
	if p.Score != nil {
		root.AddCommand(p.faultsCommand())
	}
	return root
}

func (p Program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(p.Name, "version", p.version()) },
	}
}

// finish prints a command's error, if it has one, and returns its exit status.
func (p Program) finish(ending exit) int {
	if ending.err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, ending.err)
	}
	return int(ending.status)
}

// examples gives a line of help for each of the command lines, which lack the program's name.
func (p Program) examples(commandLines ...string) string {
	var lines []string
	for _, line := range commandLines {
		lines = append(lines, "  "+p.Name+" "+line)
	}
	return strings.Join(lines, "\n")
}

func (p Program) version() string {
	version := p.Version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
