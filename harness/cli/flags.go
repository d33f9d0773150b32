package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allcheck/allcheck/internal/settings"
)

// addSettings adds a flag for each of the keys that are named. With none named it adds
// one for every key but the mock command's own, and leaves those of the bench command out of the help.
func (p Program) addSettings(cmd *cobra.Command, names ...string) {
	for _, key := range settings.Keys {
		switch {
		case len(names) == 0 && !key.IsForPrograms:
			p.addSetting(cmd, key)
			cmd.Flags().Lookup(key.Flag()).Hidden = strings.HasPrefix(key.Name, "bench.")
		case slices.Contains(names, key.Name):
			p.addSetting(cmd, key)
		}
	}
}

func addConfigFlag(cmd *cobra.Command) {
	cmd.Flags().String(settings.ConfigFlag, "", "the settings file, or /dev/null for none (default: the nearest ginkgo.yml)")
}

func (p Program) addSetting(cmd *cobra.Command, key settings.Key) {
	if key.IsSwitch() {
		cmd.Flags().Bool(key.Flag(), false, key.Help)
		return
	}
	cmd.Flags().String(key.Flag(), key.Default, key.Help)
	choices := key.Choices()
	if key.Name == "backends" {
		choices = append([]string{settings.Auto}, p.backendNames()...)
	}
	if choices != nil {
		complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
		_ = cmd.RegisterFlagCompletionFunc(key.Flag(), complete) // it fails only for a flag that is not there
	}
}

func (p Program) backendNames() []string {
	var names []string
	for _, backend := range p.Backends {
		names = append(names, backend.Name)
	}
	return names
}

// givenSettings returns, by key, the flags that the user has set.
func givenSettings(cmd *cobra.Command) map[string]string {
	given := map[string]string{}
	if flag := cmd.Flags().Lookup(settings.ConfigFlag); flag != nil {
		given[settings.ConfigFlag] = flag.Value.String()
	}
	for _, key := range settings.Keys {
		if flag := cmd.Flags().Lookup(key.Flag()); flag != nil && flag.Changed {
			given[key.Name] = flag.Value.String()
		}
	}
	return given
}
