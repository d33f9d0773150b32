package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// termGrace is how long the program has to end after this one is told to.
const termGrace = 5 * time.Second

func (p Program) mockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mock [flags] -- PROGRAM [ARGS]",
		Short: "Run a program on mock GPUs, and report its misuse and leaks",
		Long: `Run a program on mock GPUs, and report its misuse and leaks.

The program gets mock libraries for NCCL, the CUDA driver, NVML, RCCL and HIP through LD_LIBRARY_PATH.
The exit status is 1 if the mock found anything, 3 if no call reached it, and otherwise the program's own.`,
		Example: p.examples("mock -- ./train --steps 3", "mock --mock-devices 2 -- "+p.Name+" run --backends nccl",
			"mock --mock-fault ecc:gpu=1 -- "+p.Name+" run --label-filter area:health"),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("mock needs a program to run, after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.runOnMock(cmd.Context(), givenSettings(cmd), args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	p.addSettings(cmd, "timeout", "mock.devices", "mock.fault")
	return cmd
}

func (p Program) runOnMock(ctx context.Context, flags map[string]string, args []string) error {
	s, err := settings.Load(flags)
	if err != nil {
		return exit{verdict.BadUsage, err}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	program := exec.CommandContext(ctx, args[0], args[1:]...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	program.Cancel, program.WaitDelay = func() error { return program.Process.Signal(syscall.SIGTERM) }, termGrace
	defer endWithThisProcess(program)()

	err = p.Mock.Run(ctx, s.All(), program)
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, ccl.ErrMisuse):
		return exit{verdict.Fail, fmt.Errorf("the mock found misuse\n%w", err)}
	case errors.Is(err, ccl.ErrUnavailable):
		return exit{verdict.NoRun, err}
	case failed:
		return exit{status: statusOf(program.ProcessState)}
	case ctx.Err() != nil:
		return exit{verdict.NoRun, errors.New("interrupted")}
	case err != nil:
		return exit{verdict.BadUsage, err}
	default:
		return nil
	}
}

// statusOf gives a signal as a shell does.
func statusOf(state *os.ProcessState) verdict.Status {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return verdict.Status(128 + status.Signal())
	}
	return verdict.Status(state.ExitCode())
}
