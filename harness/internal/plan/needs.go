package plan

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/ranklist"
)

// Needs is what a body requires of its world. The zero value is met by any.
type Needs struct {
	MinRanks     int
	Capabilities []ccl.Capability
	// Env holds NAME=VALUE entries for the ranks' environment.
	Env []string
	// Timed asks for [ccl.Seat.Timed].
	Timed bool
}

// And returns the needs of both.
func (n Needs) And(other Needs) Needs {
	return Needs{
		MinRanks:     max(n.MinRanks, other.MinRanks),
		Capabilities: slices.Concat(n.Capabilities, other.Capabilities),
		Env:          slices.Concat(n.Env, other.Env),
		Timed:        n.Timed || other.Timed,
	}
}

// Apply returns a world of the plan with what the needs ask of its ranks. Only on GPUs does timing take ranks of its own.
func (n Needs) Apply(world protocol.World) protocol.World {
	world.Env = strings.Join(n.Env, "\n")
	world.Timed = n.Timed && world.OnGPUs
	return world
}

// Lack says what a world of that size lacks, or is "". With no identities it can judge only the size.
func (n Needs) Lack(size int, identities []protocol.Identity) string {
	if size < n.MinRanks {
		return "needs at least " + ranklist.Count(n.MinRanks)
	}
	for _, identity := range identities {
		if err := identity.Require(n.Capabilities...); err != nil {
			return err.Error()
		}
	}
	return ""
}

// OnlySensors reports whether the body needs no other rank, and nothing of a device but its readings.
func (n Needs) OnlySensors() bool {
	isMore := func(capability ccl.Capability) bool { return capability != ccl.HealthReadings }
	return n.MinRanks <= 1 && !slices.ContainsFunc(n.Capabilities, isMore)
}
