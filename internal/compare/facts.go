package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Kind says what sort of thing has changed.
type Kind string

// The kinds.
const (
	ToolKind     Kind = "allcheck"
	DriverKind   Kind = "driver"
	FirmwareKind Kind = "firmware"
	LibraryKind  Kind = "library"
	// LoadedKind is where a library was found, and what its log says that it chose.
	LoadedKind   Kind = "loaded"
	VariableKind Kind = "variable"
	SettingKind  Kind = "setting"
	ProgramKind  Kind = "program"
	HardwareKind Kind = "hardware"
	// PartKind is a chassis, a GPU or a NIC that was replaced, taken out or added.
	PartKind   Kind = "part"
	RunKind    Kind = "run"
	HostKind   Kind = "host"
	MisuseKind Kind = "misuse"
	SpecKind   Kind = "spec"
)

// The kinds, in the order in which they are listed.
var (
	versionKinds = []Kind{ToolKind, DriverKind, FirmwareKind, LibraryKind, LoadedKind, VariableKind, SettingKind, ProgramKind, HardwareKind, PartKind}
	verdictKinds = []Kind{RunKind, HostKind, MisuseKind, SpecKind}
	allKinds     = slices.Concat(versionKinds, verdictKinds)
)

func (k Kind) isRelease() bool { return k == DriverKind || k == FirmwareKind || k == LibraryKind }

// subject is something that a report has a value for.
type subject struct {
	kind Kind
	name string
	// family is a spec's.
	family family
}

// family is the specs of one area in one world.
type family struct {
	backend, area string
	ranks         int
}

var realGPUs = subject{kind: RunKind, name: "real GPUs"}

type fact struct {
	subject
	value string
}

// facts are those of a run or a host. None has the value "".
type facts []unique.Handle[fact]

func (f *facts) add(kind Kind, name, value string) {
	if value != "" {
		*f = append(*f, unique.Make(fact{subject: subject{kind: kind, name: name}, value: value}))
	}
}

// addAll adds a fact for each entry of the map, in the order of their names.
func (f *facts) addAll(kind Kind, values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		f.add(kind, name, values[name])
	}
}

func factsOfRun(r *report.Report) facts {
	f := make(facts, 0, len(r.Specs))
	f.add(ToolKind, "allcheck", r.ToolVersion)
	f.addAll(SettingKind, settingsThatMatter(r.Settings))
	f.add(RunKind, "verdict", describeVerdict(r.Verdict, r.ExitStatus))
	if r.Hardware {
		f.add(realGPUs.kind, realGPUs.name, "yes")
	}
	if r.Program != nil {
		f.add(ProgramKind, "program", strings.Join(r.Program.Command, " "))
	}
	if slices.ContainsFunc(r.Burns, wasThrottled) {
		f.add(RunKind, "throttled in the burn", "yes")
	}
	for _, alike := range partition.By(r.Misuse, nameOfMisuse) {
		f.add(MisuseKind, nameOfMisuse(alike[0]), strconv.Itoa(len(alike)))
	}
	for _, specs := range partition.By(r.Specs, func(spec report.Spec) string { return spec.Backend }) {
		var chosen verdict.Choices
		for _, spec := range specs {
			of := subject{kind: SpecKind, name: spec.Text, family: family{backend: spec.Backend, area: spec.Area, ranks: spec.Ranks}}
			f = append(f, unique.Make(fact{subject: of, value: string(spec.Outcome)}))
			chosen = chosen.With(spec.Choices)
		}
		f.add(LoadedKind, specs[0].Backend+" networks", strings.Join(chosen.Networks, ", "))
		f.add(LoadedKind, specs[0].Backend+" transports", strings.Join(chosen.Transports, ", "))
	}
	return f
}

func wasThrottled(b report.Burn) bool {
	return slices.ContainsFunc(b.GPUs, func(gpu report.BurnGPU) bool { return gpu.Throttled })
}

func describeVerdict(word report.Verdict, status verdict.Status) string {
	if word == report.Pass {
		return string(word)
	}
	return fmt.Sprintf("%s (exit status %d)", word, status)
}

func nameOfMisuse(m report.Misuse) string {
	if m.Test == "" {
		return m.Kind
	}
	return m.Kind + " in " + m.Test
}

// incidentalSettings differ from run to run, and bear on neither verdicts nor bandwidths.
var incidentalSettings = []string{"seed", "report-dir", "metrics-file", "coordinator", "job-id"}

// settingsThatMatter also leaves out those that have their default, so that a release's new settings are no change.
func settingsThatMatter(all map[string]string) map[string]string {
	chosen := maps.Clone(all)
	for _, name := range incidentalSettings {
		delete(chosen, name)
	}
	for _, key := range settings.Keys {
		if chosen[key.Name] == key.Default {
			delete(chosen, key.Name)
		}
	}
	return chosen
}

// usualFacts returns the commonest value of each subject, unless more of the sets lack it than have that.
func usualFacts(sets []facts) facts {
	var counts folding[unique.Handle[fact], int]
	for _, set := range sets {
		for _, f := range set {
			*counts.at(f)++
		}
	}
	var usual facts
	for _, values := range partition.By(counts.keys, func(f unique.Handle[fact]) subject { return f.Value().subject }) {
		lacking := len(sets)
		for _, f := range values {
			lacking -= *counts.at(f)
		}
		commonest := slices.MaxFunc(values, func(a, b unique.Handle[fact]) int { return cmp.Compare(*counts.at(a), *counts.at(b)) })
		if *counts.at(commonest) >= lacking {
			usual = append(usual, commonest)
		}
	}
	return usual
}

// usualHost returns the usual facts of all the runs' hosts.
func usualHost(runs ...*run) facts {
	var sets []facts
	for _, r := range runs {
		for _, h := range r.hosts {
			sets = append(sets, h.facts)
		}
	}
	return usualFacts(sets)
}

// change is a subject whose value differs. A side that lacks it has "".
type change struct {
	subject
	from, to string
}

func changesOf(before, after facts) []change {
	var values folding[subject, change]
	for _, f := range before {
		values.at(f.Value().subject).from = f.Value().value
	}
	for _, f := range after {
		values.at(f.Value().subject).to = f.Value().value
	}
	var changes []change
	for of, value := range values.all() {
		if value.from != value.to {
			changes = append(changes, change{subject: of, from: value.from, to: value.to})
		}
	}
	return changes
}
