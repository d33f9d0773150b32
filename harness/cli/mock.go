package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/alarm"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// mockKeys are the settings that the mock command has flags for, and records in its report.
var mockKeys = []string{"timeout", "seed", "report-dir", "mock.devices", "mock.fault", "skip-kernels", "allow-overlap", "allow-queries-only", "plain-torch"}

// allowLeaksVariable tells the pytest plug-in whether a leak fails its test.
const allowLeaksVariable = "_ALLCHECK_ALLOW_LEAKS"

func (p Program) mockCommand() *cobra.Command {
	var allowLeaks, printPrefix bool
	cmd := &cobra.Command{
		Use:   "mock [flags] -- PROGRAM [ARGS]",
		Short: "Run a program on mock GPUs, and report its misuse and leaks",
		Long: `Run a program on mock GPUs, and report its misuse and leaks.

The program gets mock libraries for NCCL, CUDA's runtime and driver, NVML, RCCL and HIP through LD_LIBRARY_PATH and LD_PRELOAD.
Build it with -g for source lines, and give nvcc "-cudart shared". The mock runs no kernels: see --skip-kernels.

The program may be a test suite. Each finding then names its test, and a test can declare that it expects a misuse:
see allcheck.h in the folder of --print-prefix, or "import allcheck" in Python.

The exit status is 1 if the mock found misuse. It is 3 if the program made a call that the mock lacks, made none,
or only asked about versions and devices. Otherwise it is the program's own.`,
		Example: p.examples(
			"mock -- ./train --steps 3",
			"mock --report-dir reports -- mpirun -n 4 ./train",
			"mock -- pytest tests",
			"mock --seed 7 -- ./train",
			"mock --mock-fault kill:rank=2,at=10 -- ./train",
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
	addConfigFlag(cmd)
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
		return exit{status: verdict.NoRun, err: err}
	}
	fmt.Println(folder)
	return nil
}

// runOnMock runs the command line under the mock, prints and records what came of it, and returns the [exit].
func (p Program) runOnMock(ctx context.Context, flags map[string]string, args []string, allowLeaks bool) error {
	s, err := p.loadSettings(ctx, flags)
	if err != nil {
		return err
	}
	record, err := beginMockReport(s, p.version(), args)
	if err != nil {
		return exit{status: driver.StatusOf(err), err: err}
	}
	if err := driver.PassOnMockCommand(p.mockCommandLine(s, allowLeaks)); err != nil {
		return p.refuse(s.RefusalOf(err))
	}

	result := judgeMockRun(p.runProgram(alarm.NewContext(ctx, record.noteMistake), s, args, allowLeaks), allowLeaks)
	result.addAdvice(s.Seed)
	for _, paragraph := range result.summary() {
		fmt.Fprintf(os.Stderr, "%s: %s\n", p.Name, paragraph)
	}
	folder, err := record.finish(result)
	switch {
	case err != nil:
		result.err = errors.Join(result.err, err)
	case folder != s.ReportDir:
		fmt.Fprintf(os.Stderr, "%s: the program wrote reports of its own, so the mock's are in %s\n", p.Name, folder)
	}
	return exit{status: record.Status(), err: result.err}
}

// runProgram gives the program this process's input and output, and ends it when ctx ends or this process dies.
func (p Program) runProgram(ctx context.Context, s *settings.Settings, args []string, allowLeaks bool) mockRun {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), allowLeaksVariable+"="+strconv.FormatBool(allowLeaks))
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = timing.Default().Program.InterruptGrace
	release, err := proc.GuardFamily(cmd)
	if err != nil {
		const cure = `raise the limits on open files and on processes ("ulimit -n", "ulimit -u")`
		return mockRun{err: ccl.Errorf(ccl.ErrUnavailable, "%w: %s", err, cure)}
	}
	defer release()

	var run mockRun
	run.err = p.Mock.Run(finding.WithNotes(ctx, &run.notes), s.Map(), cmd)
	run.interrupted = ctx.Err() != nil
	if cmd.ProcessState != nil {
		run.programExit = new(proc.ExitOf(cmd.ProcessState))
	}
	return run
}
