package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/settings"
)

// benchLetters are the short flags of nccl-tests, by setting.
var benchLetters = map[string]string{
	"bench.minbytes": "b", "bench.maxbytes": "e", "bench.stepbytes": "i", "bench.stepfactor": "f", "bench.iters": "n",
	"bench.warmup-iters": "w", "bench.datatype": "d", "bench.op": "o", "bench.root": "r",
}

func (p Program) benchCommand() *cobra.Command {
	invocation := &engine.Invocation{Program: p.Name, Quiet: true, OneWorld: true}
	var gpus, threads, checks uint
	cmd := &cobra.Command{
		Use:   "bench [CALL...]",
		Short: "Time the collectives and copies, verify them, and say whether the figures are good",
		Long: `Time the collectives and copies, verify them, and say whether the figures are good.

The flags, columns and formulas are those of nccl-tests. Every timed call is verified, and pairs of ranks
are compared to find a slow one. The exit status is 1 for a wrong result, and 4 for one that is too slow.

Calls: ` + strings.Join(slices.Concat(settings.Timed, settings.Copies), ", "),
		ValidArgs: slices.Concat(settings.Timed, settings.Copies),
		Example: p.examples("bench all-reduce -b 8 -e 128M -f 2", "bench --expect-bandwidth all-reduce@1G=200",
			"bench --baseline last-week/report.json --report-dir out"),
		RunE: func(cmd *cobra.Command, calls []string) error {
			if checks == 0 {
				return errors.New("-c 0 would leave results unchecked. Checking lies outside the timed spans, so leave it out")
			}
			invocation.Flags = givenSettings(cmd)
			invocation.Flags["label-filter"] = "area:bandwidth"
			if len(calls) > 0 {
				invocation.Flags["bench.calls"] = strings.Join(calls, ",")
			}
			if cmd.Flags().Changed("ngpus") || cmd.Flags().Changed("nthreads") {
				if gpus*threads == 0 {
					return errors.New("-g and -t must be 1 or more")
				}
				invocation.RanksAlone = fmt.Sprint(gpus * threads)
			}
			invocation.Live = os.Stdout
			return p.runSpecs(invocation)
		},
	}
	// nccl-tests has --minbytes and --warmup_iters, where the settings make --bench-minbytes and --bench-warmup-iters.
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.TrimPrefix(strings.ReplaceAll(name, "_", "-"), "bench-"))
	})
	for _, key := range settings.Keys {
		if letter, ok := benchLetters[key.Name]; ok {
			cmd.Flags().StringP(key.Flag(), letter, key.Default, key.Help)
		} else if !slices.Contains([]string{"label-filter", "calls", "soak", "bench.calls"}, key.Name) {
			p.addSettings(cmd, key.Name)
		}
	}
	cmd.Flags().UintVarP(&gpus, "ngpus", "g", 1, "without a launcher, the number of ranks is this times --nthreads (default: every GPU)")
	cmd.Flags().UintVarP(&threads, "nthreads", "t", 1, "see --ngpus")
	cmd.Flags().UintVarP(&checks, "check", "c", 1, "taken for the sake of scripts: every call is checked")
	cmd.Flags().Lookup("ngpus").DefValue = "0"
	return cmd
}
