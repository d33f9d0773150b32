package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/internal/settings"
)

// notBurnFlags are the settings that burn gives itself, or has no use for, besides those of the bench command.
var notBurnFlags = []string{"label-filter", "focus", "level", "calls", "soak", "expect.bandwidth", "baseline", "baseline-tolerance"}

func (p Program) burnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "burn",
		Short: "Keep every GPU and link under verified load, and name a rank that is rarely wrong or slows as it warms",
		Long: `Keep every GPU and link under verified load, and name a rank that is rarely wrong or slows as it warms.

The reports plot bandwidth, temperature, power, clocks and error counters over time, and keep them if the burn is interrupted.
The exit status is 1 for a wrong result, 4 for a rank that slows or is unhealthy, and 3 for a burn that was cut short.`,
		Args:    cobra.NoArgs,
		Example: p.examples("burn", "burn --duration 8h --report-dir out   # under srun, mpirun or torchrun, the copies form one job"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return p.burn(cmd) },
	}
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.TrimPrefix(name, "burn-"))
	})
	addConfigFlag(cmd)
	for _, key := range settings.Keys {
		if !key.IsForPrograms && !slices.Contains(notBurnFlags, key.Name) && !strings.HasPrefix(key.Name, "bench.") {
			p.addSetting(cmd, key)
		}
	}
	return cmd
}

func (p Program) burn(cmd *cobra.Command) error {
	s, err := p.loadSettings(cmd.Context(), givenSettings(cmd))
	if err != nil {
		return err
	}
	s.LabelFilter = driver.BurnLabel
	// The file may have these for the run command. They would leave the burn out, or be left unchecked by it.
	s.Focus = ""
	s.Soak = 0
	s.Baseline = ""
	s.Expect.Bandwidth = nil

	options := p.driverOptions(cmd.Context(), s)
	options.LargestWorldOnly = true
	return runSpecs(options)
}
