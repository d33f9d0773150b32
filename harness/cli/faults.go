package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

func (p Program) faultsCommand() *cobra.Command {
	var dropIn bool
	cmd := &cobra.Command{
		Use:   "faults [FAULT...]",
		Short: "Score the specs: inject each known fault, and print the first spec that catches it",
		Long: `Score the specs: inject each known fault, and print the first spec that catches it.

The exit status is 1 if a fault is missed, the wrong rank is named or the replay command does not fail,
and 3 if the specs fail with no fault.`,
		Example: p.examples("faults", "faults --level full", "faults --drop-in bitflip:rank=1,every=4,dtype=bfloat16"),
		RunE: func(cmd *cobra.Command, names []string) error {
			return p.scoreFaults(cmd.Context(), givenSettings(cmd), names, dropIn)
		},
	}
	p.addSettings(cmd, "backends", "level", "seed", "python")
	if p.Mock != nil {
		cmd.Flags().BoolVar(&dropIn, "drop-in", false, "inject the faults behind NCCL's C ABI, and test backend nccl on that")
	}
	return cmd
}

func (p Program) scoreFaults(ctx context.Context, flags map[string]string, names []string, dropIn bool) error {
	s, err := settings.Load(flags)
	if err != nil {
		return exit{status: verdict.BadUsage, err: err}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	allCaught, err := p.Score(ctx, os.Stdout, s.Map(), dropIn, names)
	switch {
	case errors.Is(err, ccl.ErrUnavailable):
		return exit{status: verdict.NoRun, err: err}
	case err != nil:
		return err
	case !allCaught:
		return exit{status: verdict.Fail}
	default:
		return nil
	}
}
