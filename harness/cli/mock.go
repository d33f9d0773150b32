package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// termGrace is how long the program has to end after this one is told to.
const termGrace = 5 * time.Second

var mockKeys = []string{"timeout", "seed", "report-dir", "mock.devices", "mock.fault"}

func (p Program) mockCommand() *cobra.Command {
	var allowLeaks, printPrefix bool
	cmd := &cobra.Command{
		Use:   "mock [flags] -- PROGRAM [ARGS]",
		Short: "Run a program on mock GPUs, and report its misuse and leaks",
		Long: `Run a program on mock GPUs, and report its misuse and leaks.

The program gets mock libraries for NCCL, CUDA's runtime and driver, NVML, RCCL and HIP through LD_LIBRARY_PATH.
Build it with -g for source lines, and give nvcc "-cudart shared". The mock runs no kernels.

The exit status is 1 if the mock found misuse, 3 if the program made a call that the mock lacks
or made none, and otherwise the program's own.`,
		Example: p.examples("mock -- ./train --steps 3", "mock --report-dir reports -- mpirun -n 4 ./train", "mock --seed 7 -- ./train",
			"mock --mock-devices 2 -- "+p.Name+" run --backends nccl",
			"mock --mock-fault ecc:gpu=1 -- "+p.Name+" run --label-filter area:health"),
		Args: func(_ *cobra.Command, args []string) error {
			if printPrefix && len(args) > 0 {
				return errors.New("mock --print-prefix runs no program")
			}
			if !printPrefix && len(args) == 0 {
				return errors.New("mock needs a program to run, after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if printPrefix {
				return p.printPrefix(cmd.Context())
			}
			return p.runOnMock(cmd.Context(), givenSettings(cmd), args, allowLeaks)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	p.addSettings(cmd, mockKeys...)
	flags.Lookup("seed").Usage = "vary the order in which ranks and streams advance, the same way for the same seed (default: as they come)"
	flags.Lookup("report-dir").Usage = "folder for report.json, junit.xml, report.html and timeline.json"
	flags.BoolVar(&allowLeaks, "allow-leaks", false, "list what the program never released, but do not fail for it")
	flags.BoolVar(&printPrefix, "print-prefix", false, "print the folder whose include and lib a program can be built against, and exit")
	return cmd
}

func (p Program) printPrefix(ctx context.Context) error {
	folder, err := p.Mock.Libraries(ctx)
	if err != nil {
		return exit{verdict.NoRun, err}
	}
	fmt.Println(folder)
	return nil
}

func (p Program) runOnMock(ctx context.Context, flags map[string]string, args []string, allowLeaks bool) error {
	s, err := settings.Load(flags)
	if err != nil {
		return exit{verdict.BadUsage, err}
	}
	record, err := beginMockReport(s, p.version(), args)
	if err != nil {
		return exit{verdict.BadUsage, err}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program := exec.CommandContext(ctx, args[0], args[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	program.Cancel, program.WaitDelay = func() error { return program.Process.Signal(syscall.SIGTERM) }, termGrace
	defer proc.EndWithThisProcess(program)()

	result := judgeProgram(p.Mock.Run(ctx, s.All(), program), program.ProcessState, ctx.Err() != nil, allowLeaks)
	if len(result.allowed) > 0 {
		fmt.Fprintf(os.Stderr, "%s: leaks, which --allow-leaks lets pass\n%v\n", p.Name, errors.Join(result.allowed...))
	}
	if errors.Is(result.err, ccl.ErrTimeout) {
		result.err = errors.Join(result.err, errors.New("if that rank is only slow, raise --timeout"))
	}
	if seed := s.Text("seed"); seed != "" && result.status != verdict.Pass && result.state != nil {
		result.err = errors.Join(result.err, fmt.Errorf("--seed %s replays this order", seed))
	}
	if folder, err := record.finish(result); err != nil {
		result.err = errors.Join(result.err, err)
		if result.status == verdict.Pass {
			result.status = verdict.NoRun
		}
	} else if folder != s.Text("report-dir") {
		fmt.Fprintf(os.Stderr, "%s: the program wrote reports of its own, so the mock's are in %s\n", p.Name, folder)
	}
	return result.exit
}

// mockResult is what a program's run amounts to.
type mockResult struct {
	exit
	// state is nil if the program never ran.
	state             *os.ProcessState
	findings, allowed []error
	interrupted       bool
	// isProgramsOwn says that the status is a failure of the program's, and none of the mock's.
	isProgramsOwn bool
}

func judgeProgram(err error, state *os.ProcessState, interrupted, allowLeaks bool) mockResult {
	r := mockResult{state: state, interrupted: interrupted}
	isFound := !errors.Is(err, ccl.ErrUnavailable) && (errors.Is(err, ccl.ErrMisuse) || errors.Is(err, ccl.ErrUnsupported))
	if joined, ok := err.(interface{ Unwrap() []error }); ok && isFound {
		r.findings = joined.Unwrap()
	} else if isFound {
		r.findings = []error{err}
	}
	if isFound && allowLeaks && !slices.ContainsFunc(r.findings, func(f error) bool { return !errors.Is(f, ccl.ErrLeak) }) {
		r.findings, r.allowed, err = nil, r.findings, nil
	}
	switch {
	case errors.Is(err, ccl.ErrUnavailable):
		r.exit = exit{verdict.NoRun, err}
	case errors.Is(err, ccl.ErrMisuse):
		r.exit = exit{verdict.Fail, fmt.Errorf("the mock found misuse\n%w%s", err, ownEnd(err, state))}
	case errors.Is(err, ccl.ErrUnsupported):
		r.exit = exit{verdict.NoRun, fmt.Errorf("the program needs what the mock lacks, so it was not checked\n%w", err)}
	case state != nil && !state.Success():
		r.status, r.isProgramsOwn = statusOf(state), true
	case interrupted:
		r.exit = exit{verdict.NoRun, errors.New("interrupted")}
	case err != nil:
		r.exit = exit{verdict.BadUsage, err}
	}
	return r
}

// ownEnd tells of a failure that the leaks would hide, and that is their likely cause.
func ownEnd(err error, state *os.ProcessState) string {
	switch {
	case state == nil || state.Success() || !errors.Is(err, ccl.ErrLeak):
		return ""
	case statusOf(state) == verdict.Status(proc.Exit{Signal: syscall.SIGSEGV}.ShellStatus()):
		return fmt.Sprintf("\nthe program ended with %s, as it does if the host touches device memory", state)
	default:
		return fmt.Sprintf("\nthe program ended with %s", state)
	}
}

// statusOf gives a signal as a shell does.
func statusOf(state *os.ProcessState) verdict.Status {
	return verdict.Status(proc.ExitOf(state).ShellStatus())
}
