package driver

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
)

// Replay is what it takes to run one spec again in its world, from any folder. Each field is ready for a shell, and some may be "".
type Replay struct {
	// Environment sets the variables that this run's libraries were given.
	Environment string
	// Launcher starts as many tasks again, as "srun -n 8" does. It is "" without a launcher, or if no short command would.
	Launcher string
	// Mock is the command that gives a program this run's mock GPUs. MockIsPerTask means that it comes after the launcher, and not before.
	Mock          string
	MockIsPerTask bool
	// Flags and Variables are two ways to give every setting that is not a default, and to have no settings file read.
	Flags     string
	Variables string
	// Focus is a pattern that matches that spec, and any that must run before it.
	Focus string
}

// The variables in which the mock command tells its program how to start the same again.
const (
	mockVariable        = "_ALLCHECK_MOCK_COMMAND"
	mockPerTaskVariable = "_ALLCHECK_MOCK_COMMAND_OF_TASK"
)

// PassOnMockCommand has the replay commands of this process's descendants begin with the command, which runs a program on mock GPUs.
func PassOnMockCommand(command string) error {
	if launch, _ := fixtures.DetectLaunch(settings.Auto, 0); launch != nil { // the run itself will refuse a bad launch
		return os.Setenv(mockPerTaskVariable, command)
	}
	return os.Setenv(mockVariable, command)
}

// replayCommand words the command that runs the earlier specs and then the one that is running.
// It is "" if the options give no way to. The sooner settings are by key, and may be nil.
func (d *driver) replayCommand(world protocol.World, earlier []ginkgo.SpecReport, sooner map[string]string) string {
	if d.options.ReplayCommand == nil {
		return ""
	}
	specs := append(earlier, ginkgo.CurrentSpecReport())
	s := replaySettings(specs, world, d.config(), sooner)
	if check := protocol.BackendNamed(d.options.Backends, world.Backend).CheckFault; s.Mock.Fault != "" && check != nil && check(s.Map()) != nil {
		// Another of the faults is in a rank that this world lacks, and would be refused.
		s.Ranks = []int{world.Size, d.plan.Largest("").Size}
		s.LabelFilter = fmt.Sprint(ranksLabel, world.Size)
	}
	replay := replayOf(specs, s)
	replay.Mock = os.Getenv(mockVariable)
	if perTask := os.Getenv(mockPerTaskVariable); perTask != "" {
		replay.Mock = perTask
		replay.MockIsPerTask = true
	}
	if d.meeting != nil {
		replay.Launcher = d.meeting.Command
	} else { // under a launcher they may differ from host to host
		replay.Environment = libraryEnvironment()
	}
	return d.options.ReplayCommand(replay)
}

func libraryEnvironment() string {
	variables := protocol.LibraryVariables()
	const visibleDevices = "CUDA_VISIBLE_DEVICES"
	if devices, isSet := os.LookupEnv(visibleDevices); isSet {
		variables[visibleDevices] = devices
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if variableName.MatchString(name) {
			words = append(words, name+"="+ShellWord(variables[name]))
		}
	}
	return strings.Join(words, " ")
}

func replayOf(specs []ginkgo.SpecReport, s *settings.Settings) Replay {
	values := s.Map()
	var flags, variables []string
	for _, key := range settings.Keys {
		value := values[key.Name]
		// A flag that gave the default may have been overriding a variable, which the user's shell still has.
		overridesVariable := value != "" && os.Getenv(key.Variable()) != ""
		if key.IsPerRun || key.IsForPrograms || value == key.Default && !overridesVariable {
			continue
		}
		variables = append(variables, key.Variable()+"="+ShellWord(value))
		switch {
		case !key.IsSwitch():
			flags = append(flags, "--"+key.Flag(), ShellWord(value))
		case value == key.Default:
			flags = append(flags, "--"+key.Flag()+"="+value)
		default:
			flags = append(flags, "--"+key.Flag())
		}
	}
	var patterns []string
	for _, spec := range specs {
		patterns = append(patterns, regexp.QuoteMeta(textOf(spec))+"$")
	}
	return Replay{
		Flags:     strings.Join(append(flags, "--"+settings.ConfigFlag, os.DevNull), " "),
		Variables: strings.Join(append(variables, settings.ConfigVariable+"="+os.DevNull), " "),
		Focus:     ShellWord(strings.Join(patterns, "|")),
	}
}

// replaySettings narrows the run's settings to the world, and drops what the specs cannot check, so that a replay passes once the fault is gone.
func replaySettings(specs []ginkgo.SpecReport, world protocol.World, config protocol.Config, sooner map[string]string) *settings.Settings {
	anyHas := func(label string) bool {
		return slices.ContainsFunc(specs, func(spec ginkgo.SpecReport) bool { return slices.Contains(spec.Labels(), label) })
	}
	s := *config.Settings
	s.Backends = []string{world.Backend}
	s.Seed = &config.Seed
	s.Ranks = []int{world.Size}
	if world.Size > settings.MaxRanks { // more than the setting takes, and so the whole job
		s.Ranks = nil
	}
	if s.Launcher != settings.NoLauncher { // it may be replayed under another, or none
		s.Launcher = settings.Auto
	}

	s.LabelFilter = ""
	if anyHas(BandwidthLabel) || os.Getenv(s.KeyOf(&s.LabelFilter).Variable()) != "" {
		s.LabelFilter = backendLabel + world.Backend // which every spec of the world has
	}
	if anyHas(BurnLabel) {
		s.LabelFilter = BurnLabel
	} else {
		s.Burn.Duration = 0
	}
	s.Expect.Bandwidth = slices.DeleteFunc(slices.Clone(s.Expect.Bandwidth), func(floor settings.Floor) bool {
		return !anyHas(callLabel + floor.Call)
	})
	call := labelValue(specs[len(specs)-1], callLabel)
	if call == "" {
		s.Baseline = ""
	}
	s.Bench.Calls = nil
	if !slices.Contains(settings.Timed, call) {
		s.Bench.MinBytes = 0
		s.Bench.MaxBytes = 0
	}
	if !anyHas(soakLabel) {
		s.Soak = 0
	}

	changed, err := s.With(sooner)
	if err != nil { // the replay is then only slower
		return &s
	}
	return changed
}

var (
	plainWord    = regexp.MustCompile(`^[\w./:,=@+-]+$`)
	variableName = regexp.MustCompile(`^\w+$`)
)

// ShellWord quotes a text, if it must, so that a POSIX shell reads it as one word.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellLine joins the parts of a command that are not "".
func ShellLine(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
