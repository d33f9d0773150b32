package harness

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/internal/settings"
)

// notReplayed are the settings that belong to one run. A replay must not replace its report.
var notReplayed = []string{"focus", "known-failures", "report-dir", "coordinator", "job-size", "job-id"}

// replay returns a command that runs the current spec alone, in its world, with every setting that is not a default.
func (d *driver) replay(w *World, changed map[string]string) string {
	values := map[string]string{"backends": w.world.Backend, "ranks": fmt.Sprint(w.Size()), "seed": fmt.Sprint(w.config.Seed)}
	if w.Size() > fixtures.MaxRanks { // more than the setting takes, and so the whole job
		values["ranks"] = settings.Auto
	}
	maps.Copy(values, changed)
	spec := ginkgo.CurrentSpecReport()
	if values["label-filter"] = ""; slices.Contains(spec.Labels(), bandwidthLabel) {
		values["label-filter"] = bandwidthLabel
	}
	var flags, variables []string
	for _, key := range settings.Keys {
		value, isReplaced := values[key.Name]
		if !isReplaced {
			value = w.config.Settings[key.Name]
		}
		if value == key.Default || key.Name == "launcher" && value != "none" || slices.Contains(notReplayed, key.Name) {
			continue
		}
		variables = append(variables, key.Variable()+"="+shellWord(value))
		if key.IsSwitch() {
			flags = append(flags, "--"+key.Flag())
		} else {
			flags = append(flags, "--"+key.Flag(), shellWord(value))
		}
	}
	focus := shellWord(regexp.QuoteMeta(strings.TrimSpace(spec.FullText())) + "$")
	if d.isCommand {
		return fmt.Sprintf("%s run %s --focus %s", strings.TrimSpace(d.relaunch+" "+d.result.Program), strings.Join(flags, " "), focus)
	}
	folder, _ := os.Getwd() // a test runs in its package's folder
	return fmt.Sprintf("%s go test -C %s -count=1 -ginkgo.focus %s", strings.Join(variables, " "), shellWord(folder), focus)
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
