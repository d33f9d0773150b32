package driver

import (
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
)

// Replay is what it takes to run one spec again, alone and in its world. Each field is ready for a shell.
type Replay struct {
	// Launcher starts as many tasks again, as "srun -n 8" does. It is "" without a launcher, or if no short command would.
	Launcher string
	// Flags and Variables are two ways to give every setting that is not a default.
	Flags     string
	Variables string
	// Focus is a pattern that matches only that spec.
	Focus string
}

// replayCommand is "" if the options give no way to word one. The sooner settings are by key, and may be nil.
func (a *attempt) replayCommand(sooner map[string]string) string {
	d := a.driver
	if d.options.ReplayCommand == nil {
		return ""
	}
	replay := replayOf(ginkgo.CurrentSpecReport(), a.world.world, d.config(), sooner)
	if d.meeting != nil {
		replay.Launcher = d.meeting.Command
	}
	return d.options.ReplayCommand(replay)
}

func replayOf(spec ginkgo.SpecReport, world protocol.World, config protocol.Config, sooner map[string]string) Replay {
	values := replaySettings(spec, world, config, sooner).Map()
	var flags, variables []string
	for _, key := range settings.Keys {
		value := values[key.Name]
		if value == key.Default || key.IsPerRun {
			continue
		}
		variables = append(variables, key.Variable()+"="+ShellWord(value))
		flags = append(flags, "--"+key.Flag())
		if !key.IsSwitch() {
			flags = append(flags, ShellWord(value))
		}
	}
	return Replay{
		Flags:     strings.Join(flags, " "),
		Variables: strings.Join(variables, " "),
		Focus:     ShellWord(regexp.QuoteMeta(textOf(spec)) + "$"),
	}
}

func replaySettings(spec ginkgo.SpecReport, world protocol.World, config protocol.Config, sooner map[string]string) *settings.Settings {
	s := *config.Settings
	s.Backends = []string{world.Backend}
	s.Seed = &config.Seed
	s.Ranks = []int{world.Size}
	if world.Size > fixtures.MaxRanks { // more than the setting takes, and so the whole job
		s.Ranks = nil
	}
	s.LabelFilter = ""
	if slices.Contains(spec.Labels(), BandwidthLabel) {
		s.LabelFilter = BandwidthLabel
	}
	if s.Launcher != settings.NoLauncher { // it may be replayed under another, or none
		s.Launcher = settings.Auto
	}
	changed, err := s.With(sooner)
	if err != nil { // the replay is then only slower
		return &s
	}
	return changed
}

var plainWord = regexp.MustCompile(`^[\w./:,=@+-]+$`)

// ShellWord quotes a text, if it must, so that a POSIX shell reads it as one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
