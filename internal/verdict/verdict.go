// Package verdict decides what a run amounts to. A run that checked nothing is not a pass.
package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Outcome is what became of one spec.
type Outcome string

// The outcomes, in the order in which a summary counts them.
const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// KnownFailure is a spec that failed as the settings said it would.
	KnownFailure Outcome = "known to fail"
	// KnownDefect is a spec that met a known defect of the library's release, and found nothing else wrong.
	KnownDefect Outcome = "known defect"
	// Unhealthy is a spec that failed on a GPU's own account of itself, with no wrong result.
	Unhealthy Outcome = "unhealthy"
	// TooSlow is a spec that failed for its speed alone.
	TooSlow Outcome = "too slow"
	// Unavailable is a spec that failed because its backend cannot run here.
	Unavailable Outcome = "could not start"
	// NotRun is a spec that was passed over because its ranks had failed to start, or the run was cut short.
	// With [Spec.Declined], it is one that the library did not run as it was told to.
	NotRun Outcome = "not run"
	// TooLarge is a spec of which no case fits in memory.
	TooLarge Outcome = "not run for lack of memory"
	// Unsupported is a spec that needs what its world does not have.
	Unsupported Outcome = "unsupported"
	// Skipped is a spec that skipped itself, or is pending.
	Skipped Outcome = "skipped"
)

var outcomes = []Outcome{Passed, Failed, KnownFailure, KnownDefect, Unhealthy, TooSlow, Unavailable, NotRun, TooLarge, Unsupported, Skipped}

// Spec is one spec that the filters selected.
type Spec struct {
	Outcome Outcome
	// Backend is empty for a spec outside any world.
	Backend string
	// Text is the spec's own, and Known the reason that the settings give for its failing, if they list it.
	Text, Known string
	// Ran says on what its ranks ran, if they did.
	Ran     Platform
	Remarks []Remark
	Choices Choices
	// Declined marks a spec that was not run because the library cannot use what it forces, such as an algorithm. That prevents no pass.
	Declined bool
}

// checkedSomething is true of a spec that met a known defect too, since it went on with all its other calls.
func (s Spec) checkedSomething() bool { return s.Outcome == Passed || s.Outcome == KnownDefect }

// WasPassedOver reports whether the run never came to the spec, or never to its end.
func (s Spec) WasPassedOver() bool { return s.Outcome == NotRun && !s.Declined }

// Platform is what a world's ranks ran on.
type Platform struct {
	Ranks           int
	Device, Library string
	Hardware        bool
	Notes           []string
}

// IsMock reports whether a device's name says that it is a mock.
func IsMock(device string) bool { return strings.Contains(strings.ToLower(device), "mock") }

// Status is an exit status of the allcheck command.
type Status int

// The statuses.
const (
	Pass     Status = 0
	Fail     Status = 1
	BadUsage Status = 2
	NoRun    Status = 3
	Unfit    Status = 4
)

// Verdict is the judgement of a run.
type Verdict struct {
	Status Status
	// Reason says why a run with no failed spec is still not a pass.
	Reason string
	specs  []Spec
}

// Of judges the specs that the filters selected.
func Of(specs []Spec) Verdict {
	v, total := Verdict{specs: specs}, count(specs)
	passedOver := 0
	for _, spec := range specs {
		if spec.WasPassedOver() {
			passedOver++
		}
	}
	switch {
	case total[Failed] > 0:
		v.Status = Fail
	case total[Unavailable] > 0:
		v.Status = NoRun
	case total[Unhealthy] > 0 || total[TooSlow] > 0:
		v.Status = Unfit
	case passedOver > 0:
		v.Status, v.Reason = NoRun, fmt.Sprintf("%d specs were not run", passedOver)
	case len(specs) == 0:
		v.Status, v.Reason = NoRun, "no spec checked anything: the focus and the label filter selected none"
	case !slices.ContainsFunc(specs, Spec.checkedSomething):
		v.Status, v.Reason = NoRun, "no spec checked anything: all were skipped, unsupported or known to fail"
	default:
		for _, backend := range v.backends() {
			if !slices.ContainsFunc(v.on(backend), func(s Spec) bool { return s.checkedSomething() && s.Ran.Ranks > 0 }) {
				v.Status, v.Reason = NoRun, fmt.Sprintf("no spec checked anything on backend %s: none both ran on its ranks and passed", backend)
			}
		}
	}
	return v
}

func count(specs []Spec) map[Outcome]int {
	counts := map[Outcome]int{}
	for _, spec := range specs {
		counts[spec.Outcome]++
	}
	return counts
}

func (v Verdict) backends() []string {
	names := map[string]bool{}
	for _, spec := range v.specs {
		names[spec.Backend] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (v Verdict) on(backend string) []Spec {
	return slices.DeleteFunc(slices.Clone(v.specs), func(s Spec) bool { return s.Backend != backend })
}

// Summary gives the counts, then a line for each backend, and says plainly whether any real GPU was tested.
func (v Verdict) Summary(seed int64) string {
	hardware := "no real GPU was tested"
	if slices.ContainsFunc(v.specs, func(s Spec) bool { return s.Ran.Hardware }) {
		hardware = "real GPUs were tested"
	}
	lines := []string{fmt.Sprintf("allcheck: %s; %s; seed %d", tally(v.specs), hardware, seed)}
	for _, backend := range v.backends() {
		specs := v.on(backend)
		line, notes := fmt.Sprintf("  %s: %s", backend, tally(specs)), map[string]bool{}
		if i := slices.IndexFunc(specs, func(s Spec) bool { return s.Ran.Ranks > 0 }); i >= 0 {
			line += fmt.Sprintf(" (%s; %s)", specs[i].Ran.Library, specs[i].Ran.Device)
		}
		var choices Choices
		for _, spec := range specs {
			choices = choices.With(spec.Choices)
			for _, note := range spec.Ran.Notes {
				notes["    "+note] = true
			}
		}
		if text := choices.String(); text != "" {
			line += "\n    its log shows: " + text
		}
		lines = slices.Concat(lines, []string{line}, slices.Sorted(maps.Keys(notes)), remarkLines(specs))
	}
	for _, spec := range v.specs {
		if spec.Outcome == KnownFailure {
			lines = append(lines, fmt.Sprintf("  known to fail: %s: %s", spec.Text, spec.Known))
		} else if spec.Known != "" && spec.Outcome == Passed {
			lines = append(lines, fmt.Sprintf("  passed, though listed in known-failures: %s", spec.Text))
		}
	}
	return strings.Join(lines, "\n")
}

func tally(specs []Spec) string {
	counts := count(specs)
	var parts []string
	for _, outcome := range outcomes {
		if counts[outcome] > 0 || outcome == Passed || outcome == Failed {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	return strings.Join(parts, ", ")
}
