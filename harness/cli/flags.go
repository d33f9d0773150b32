package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
)

// addSettings adds a flag for each of the keys, or for every key if none is named.
func (p Program) addSettings(cmd *cobra.Command, keys ...string) {
	choices := map[string][]string{"backends": {settings.Auto}, "level": {"quick", "full"}, "launcher": append(fixtures.Launchers(), settings.Auto, "none")}
	for _, backend := range p.Backends {
		choices["backends"] = append(choices["backends"], backend.Name)
	}
	for _, key := range settings.Keys {
		switch {
		case len(keys) > 0 && !slices.Contains(keys, key.Name):
		case key.IsSwitch():
			cmd.Flags().Bool(key.Flag(), false, key.Help)
		default:
			cmd.Flags().String(key.Flag(), key.Default, key.Help)
			cmd.Flags().Lookup(key.Flag()).Hidden = len(keys) == 0 && strings.HasPrefix(key.Name, "bench.") // the bench command has these
			if words, ok := choices[key.Name]; ok {                                                         // registering fails only for a flag that is not there
				_ = cmd.RegisterFlagCompletionFunc(key.Flag(), cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
			}
		}
	}
}

// givenSettings returns, by key, the flags that the user has set.
func givenSettings(cmd *cobra.Command) map[string]string {
	given := map[string]string{}
	for _, key := range settings.Keys {
		if flag := cmd.Flags().Lookup(key.Flag()); flag != nil && flag.Changed {
			given[key.Name] = flag.Value.String()
		}
	}
	return given
}
