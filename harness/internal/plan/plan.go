// Package plan decides which worlds a run tests, where their ranks go, and whether a world has what a body needs.
// It starts nothing: the caller hands in the means to survey GPUs.
package plan

import (
	"slices"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/settings"
)

// Plan is what a run will test.
type Plan struct {
	Worlds []protocol.World
	// Untested says, for each GPU that the host has and "backends: auto" cannot test, why not. It is nil if there is none.
	Untested error
	// Warnings are for the run's summary.
	Warnings []string

	// placements is by backend.
	placements map[string]placement
}

// Places returns, by rank, those of one of the plan's worlds.
func (p Plan) Places(world protocol.World) []protocol.Place {
	return p.placements[world.Backend].places(world.Size)
}

// PlacesWithoutGPUs returns those of a world that is in no plan, and whose backend has no survey.
func PlacesWithoutGPUs(tasks protocol.Tasks, size int) []protocol.Place {
	return onePerTask(tasks.All).places(size)
}

// Largest returns the backend's largest world or, for "", the run's. It is the zero world if there is none.
func (p Plan) Largest(backend string) protocol.World {
	var largest protocol.World
	for _, world := range p.Worlds {
		if (backend == "" || world.Backend == backend) && world.Size > largest.Size {
			largest = world
		}
	}
	return largest
}

// Sizes returns those of the backend's worlds, in rising order.
func (p Plan) Sizes(backend string) []int {
	var sizes []int
	for _, world := range p.Worlds {
		if world.Backend == backend {
			sizes = append(sizes, world.Size)
		}
	}
	slices.Sort(sizes)
	return sizes
}

// Narrowed returns the plan with less of what the settings left to "auto": of the backends
// only those on GPUs, if there are any, and of each backend's sizes only the largest.
func (p Plan) Narrowed(s *settings.Settings) Plan {
	anyOnGPUs := slices.ContainsFunc(p.Worlds, func(world protocol.World) bool { return world.OnGPUs })
	var kept []protocol.World
	for _, world := range p.Worlds {
		isLesserBackend := s.Backends == nil && anyOnGPUs && !world.OnGPUs
		isLesserSize := s.Ranks == nil && world.Size < p.Largest(world.Backend).Size
		if !isLesserBackend && !isLesserSize {
			kept = append(kept, world)
		}
	}
	p.Worlds = kept
	return p
}
