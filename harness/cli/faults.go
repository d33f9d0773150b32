package cli

import (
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

The exit status is 1 if a fault is missed or the wrong rank is named, and 3 if the specs fail with no fault.`,
		Example: p.examples("faults", "faults --level full", "faults --drop-in bitflip:rank=1,every=4,dtype=bfloat16"),
		RunE: func(cmd *cobra.Command, names []string) error {
			s, err := settings.Load(givenSettings(cmd))
			if err != nil {
				return exit{verdict.BadUsage, err}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			switch allCaught, err := p.Score(ctx, os.Stdout, s.All(), dropIn, names); {
			case errors.Is(err, ccl.ErrUnavailable):
				return exit{verdict.NoRun, err}
			case err == nil && !allCaught:
				return exit{status: verdict.Fail}
			default:
				return err
			}
		},
	}
	p.addSettings(cmd, "backends", "level", "seed", "python")
	if p.Mock != nil {
		cmd.Flags().BoolVar(&dropIn, "drop-in", false, "inject the faults behind NCCL's C ABI, and test backend nccl on that")
	}
	return cmd
}
