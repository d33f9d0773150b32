package harness

import (
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// Requirement is something that a body needs of its world. Where that is
// lacking, the body is not run and its spec counts as unsupported, apart from skipped.
type Requirement struct {
	ranks        int
	capabilities []ccl.Capability
	env          []string
	timed        bool
}

// MinRanks requires a world of at least n ranks.
func MinRanks(n int) Requirement { return Requirement{ranks: n} }

// Needs requires that every rank's device declare the capabilities: kinds of call, dtypes, reductions or features.
func Needs(capabilities ...ccl.Capability) Requirement {
	return Requirement{capabilities: capabilities}
}

// Env runs the body on ranks that were started with these NAME=VALUE entries in their environment, for a library that reads it once.
func Env(entries ...string) Requirement { return Requirement{env: entries} }

// Timed runs the body on ranks whose backend adds nothing to the time of a call: see [ccl.Seat.Timed].
// On GPUs those are not the other bodies' ranks, so keep such bodies together.
func Timed() Requirement { return Requirement{timed: true} }

// worldFor returns the world with what the requirements ask of its ranks.
func worldFor(requirements []Requirement, world engine.World) engine.World {
	var entries []string
	for _, requirement := range requirements {
		entries = append(entries, requirement.env...)
		world.Timed = world.Timed || requirement.timed && world.OnGPUs
	}
	world.Env = strings.Join(entries, "\n")
	return world
}

// unmet says what is lacking, or is "". With no identities it can judge only the size.
func unmet(requirements []Requirement, world engine.World, identities []engine.Identity) string {
	for _, requirement := range requirements {
		if world.Size < requirement.ranks {
			return "needs at least " + ranklist.Count(requirement.ranks)
		}
		for _, identity := range identities {
			if err := identity.Require(requirement.capabilities...); err != nil {
				return err.Error()
			}
		}
	}
	return ""
}
