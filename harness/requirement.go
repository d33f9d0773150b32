package harness

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/plan"
)

// Requirement is something that a body needs of its world. Where that is
// lacking, the body is not run and its spec counts as unsupported, apart from skipped.
type Requirement struct {
	needs plan.Needs
}

// MinRanks requires a world of at least n ranks.
func MinRanks(n int) Requirement { return Requirement{needs: plan.Needs{MinRanks: n}} }

// Needs requires that every rank's device declare the capabilities: kinds of call, dtypes, reductions or features.
func Needs(capabilities ...ccl.Capability) Requirement {
	return Requirement{needs: plan.Needs{Capabilities: capabilities}}
}

// Env runs the body on ranks that were started with these NAME=VALUE entries in
// their environment, for a library that reads it once.
func Env(entries ...string) Requirement { return Requirement{needs: plan.Needs{Env: entries}} }

// Timed runs the body on ranks whose backend adds nothing to the time of a call: see [ccl.Seat.Timed].
// On GPUs those are not the other bodies' ranks, so keep such bodies together.
func Timed() Requirement { return Requirement{needs: plan.Needs{Timed: true}} }

func needsOf(requirements []Requirement) plan.Needs {
	var all plan.Needs
	for _, requirement := range requirements {
		all = all.And(requirement.needs)
	}
	return all
}
