package harness

import (
	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/internal/driver"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/settings"
)

// World is one backend at one size. A spec does not ask which backend that is: it declares a [Requirement].
type World struct {
	world *driver.World
}

// EachWorld declares specs once for every backend and world size in the settings.
// They get the labels backend:NAME and ranks:N. Call it where a Describe could stand, but not within itself.
//
// Each rank calls declare too, for its own world, and must come to the same specs in the same order.
func EachWorld(declare func(w *World)) bool {
	ginkgo.GinkgoHelper()
	return driver.EachWorld(func(w *driver.World) { declare(&World{world: w}) })
}

// Size is the number of ranks.
func (w *World) Size() int { return w.world.Size() }

// Sizes returns those of all the run's worlds of this one's backend, in rising order. A costly spec can choose among them.
func (w *World) Sizes() []int { return w.world.Sizes() }

// Hosts is how many hosts the ranks are spread over.
func (w *World) Hosts() int { return w.world.Hosts() }

// Full reports whether the level setting asks for the long version of each spec.
func (w *World) Full() bool { return w.world.Settings().Level == settings.Full }

// Setting returns the value of a setting as text, as the environment would give it, or "" if it has none.
func (w *World) Setting(key string) string { return w.world.SettingText(key) }

// OnRanks returns a function, for It or BeforeEach, that runs body on every rank and fails if that fails on any.
//
// The body runs in other processes. It sees what was set while the specs were
// declared, but nothing that the driver sets later: see [NewBody] for that.
func (w *World) OnRanks(body func(r *Rank), requirements ...Requirement) func(ginkgo.SpecContext) {
	onRank := func(s *worker.Session, _ []byte) []byte {
		body(&Rank{session: s})
		return nil
	}
	declared := w.world.Declare(onRank, needsOf(requirements))
	return func(ctx ginkgo.SpecContext) { declared.Run(ctx, nil) }
}
