// Package verdict has the terms in which a run is judged: the outcomes of specs, the exit statuses, and the summary.
package verdict

import (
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
	// Backend is empty, and Ranks 0, for a spec outside any world.
	Backend string
	Ranks   int
	Areas   []string
	Text    string
	// Known is the reason that the settings give for the spec's failing, if they list it.
	Known string
	// Ran says on what its ranks ran, if they did.
	Ran     Platform
	Remarks []Remark
	Choices Choices
	// Declined marks a spec that was not run because the library cannot use what it forces, such as an algorithm. That prevents no pass.
	Declined bool
}

// CheckedSomething is true of a spec that met a known defect too, since it went on with all its other calls.
func (s Spec) CheckedSomething() bool { return s.Outcome == Passed || s.Outcome == KnownDefect }

// RanOnRanks reports whether any of the spec was run by ranks, and not by the driver alone.
func (s Spec) RanOnRanks() bool { return s.Ran.Ranks > 0 }

// WasPassedOver reports whether the run never came to the spec, or never to its end.
func (s Spec) WasPassedOver() bool { return s.Outcome == NotRun && !s.Declined }

// Platform is what a world's ranks ran on.
type Platform struct {
	Ranks           int
	Device, Library string
	// Hardware means real GPUs.
	Hardware bool
	// Notes are caveats that a reader of the results must know.
	Notes []string
}

// IsMock reports whether a device's name says that it is a mock.
func IsMock(device string) bool { return strings.Contains(strings.ToLower(device), "mock") }

// Status is an exit status of the allcheck command.
type Status int

// The statuses.
const (
	// Pass means that all that was asked for was checked, and nothing failed.
	Pass Status = 0
	// Fail means that a check failed.
	Fail Status = 1
	// BadUsage means that the command line or the settings are wrong.
	BadUsage Status = 2
	// NoRun means that the run could not be made, or did not check all that was asked for.
	NoRun Status = 3
	// Unfit means that all results were right, but the machine is too slow or unhealthy.
	Unfit Status = 4
)

// Status is what the outcome of one spec makes of a run, whatever its other specs do. It is [Pass] for one that is no failure.
// An outcome that this release does not know counts as one.
func (o Outcome) Status() Status {
	switch o {
	case Passed, KnownFailure, KnownDefect, NotRun, TooLarge, Unsupported, Skipped:
		return Pass
	case Unhealthy, TooSlow:
		return Unfit
	case Unavailable:
		return NoRun
	default:
		return Fail
	}
}

func countOutcomes(specs []Spec) map[Outcome]int {
	counts := map[Outcome]int{}
	for _, spec := range specs {
		counts[spec.Outcome]++
	}
	return counts
}

// backendsOf returns the names of the specs' backends, sorted.
func backendsOf(specs []Spec) []string {
	names := map[string]bool{}
	for _, spec := range specs {
		if spec.Backend != "" {
			names[spec.Backend] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func onBackend(specs []Spec, backend string) []Spec {
	return filter(specs, func(spec Spec) bool { return spec.Backend == backend })
}

func filter(specs []Spec, keep func(Spec) bool) []Spec {
	var kept []Spec
	for _, spec := range specs {
		if keep(spec) {
			kept = append(kept, spec)
		}
	}
	return kept
}
