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

// checkedSomething is true of a spec that met a known defect too, since it went on with all its other calls.
func (s Spec) checkedSomething() bool { return s.Outcome == Passed || s.Outcome == KnownDefect }

func (s Spec) ranOnRanks() bool { return s.Ran.Ranks > 0 }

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
	// Pass means that something was checked on every backend, and nothing failed.
	Pass Status = 0
	// Fail means that a check failed.
	Fail Status = 1
	// BadUsage means that the command line or the settings are wrong.
	BadUsage Status = 2
	// NoRun means that the run could not be made, or checked nothing.
	NoRun Status = 3
	// Unfit means that all results were right, but the machine is too slow or unhealthy.
	Unfit Status = 4
)

// Verdict is the judgement of a run.
type Verdict struct {
	Status Status
	// Reason says why a run with no failed spec is still not a pass.
	Reason string
	specs  []Spec
}

// Of judges the specs that the filters selected. The gravest outcome decides: a failure, then a backend
// that could not start, then a machine that is unfit. Without those, it is a pass unless too little was checked.
func Of(specs []Spec) Verdict {
	counts := countOutcomes(specs)
	switch {
	case counts[Failed] > 0:
		return Verdict{Status: Fail, specs: specs}
	case counts[Unavailable] > 0:
		return Verdict{Status: NoRun, specs: specs}
	case counts[Unhealthy] > 0 || counts[TooSlow] > 0:
		return Verdict{Status: Unfit, specs: specs}
	}
	if reason := whatWasNotChecked(specs); reason != "" {
		return Verdict{Status: NoRun, Reason: reason, specs: specs}
	}
	return Verdict{Status: Pass, specs: specs}
}

// whatWasNotChecked says why specs of which none failed make no pass. It returns "" if they make one.
func whatWasNotChecked(specs []Spec) string {
	passedOver := len(filter(specs, Spec.WasPassedOver))
	switch {
	case passedOver == 1:
		return "1 spec was not run"
	case passedOver > 1:
		return fmt.Sprintf("%d specs were not run", passedOver)
	case len(specs) == 0:
		return "no spec checked anything: the focus and the label filter selected none"
	case !slices.ContainsFunc(specs, Spec.checkedSomething):
		return "no spec checked anything: all were skipped, unsupported or known to fail"
	}
	for _, backend := range backendsOf(specs) {
		onRanks := filter(onBackend(specs, backend), Spec.ranOnRanks)
		if !slices.ContainsFunc(onRanks, Spec.checkedSomething) {
			return fmt.Sprintf("no spec checked anything on backend %s: none both ran on its ranks and passed", backend)
		}
	}
	return ""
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
