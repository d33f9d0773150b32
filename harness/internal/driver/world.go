package driver

import (
	"slices"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/foreign"
	"github.com/allcheck/allcheck/harness/internal/plan"
	"github.com/allcheck/allcheck/harness/internal/pool"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/harness/internal/worker"
	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/settings"
)

// World is one of the plan's worlds, with the bodies that its specs have declared. harness.World is its public face.
type World struct {
	world  protocol.World
	config protocol.Config
	// texts returns the settings by key.
	texts  func() map[string]string
	bodies []worker.Body

	// driver is nil in a rank. request is that of the world's plain ranks, and may be called only once specs run.
	driver  *driver
	request func() pool.Request
}

func newWorld(world protocol.World, config protocol.Config, d *driver) *World {
	w := &World{world: world, config: config, texts: sync.OnceValue(config.Settings.Map), driver: d}
	w.request = sync.OnceValue(func() pool.Request {
		return pool.Request{World: world, Places: d.plan.Places(world), Outline: specs.outline(w), Sizes: config.Sizes}
	})
	return w
}

// Size is the number of ranks.
func (w *World) Size() int { return w.world.Size }

// Sizes returns those of all the run's worlds of this one's backend, in rising order.
func (w *World) Sizes() []int { return slices.Clone(w.config.Sizes) }

// Hosts is how many hosts the ranks are spread over.
func (w *World) Hosts() int { return w.world.Hosts }

// Settings returns the run's settings, which the caller must not change.
func (w *World) Settings() *settings.Settings { return w.config.Settings }

// SettingText returns the value of a setting as text, or "" if it has none.
func (w *World) SettingText(key string) string { return w.texts()[key] }

// Declare adds a body to the world. It panics unless the world's specs are being declared.
func (w *World) Declare(run worker.Body, needs plan.Needs) *Body {
	if specs.declaring != w {
		panic("a rank's body must be declared with the specs, inside EachWorld and outside any It or BeforeEach, so that " +
			"every process has it: write It(text, w.OnRanks(body)), or call NewBody beside the It")
	}
	specs.note("a body at " + callsite.Here())
	w.bodies = append(w.bodies, heedingGinkgo(run))
	return &Body{world: w, number: len(w.bodies) - 1, needs: needs}
}

// heedingGinkgo passes on what a body tells Ginkgo directly, through Fail, Skip or GinkgoRecover, which would otherwise be lost.
func heedingGinkgo(run worker.Body) worker.Body {
	return func(s *worker.Session, input []byte) []byte {
		var result []byte
		state, failure := ginkgo.InterceptSpecState(func() { result = run(s, input) })
		switch state {
		case types.SpecStatePassed:
		case types.SpecStateSkipped:
			s.Skip(protocol.Skipped, failure.Message)
		case types.SpecStatePanicked:
			s.FailAt("panic: "+failure.ForwardedPanic, siteOfPanic(failure.Location))
		default:
			s.FailAt(failure.Message, callsite.Short(failure.Location.FileName, failure.Location.LineNumber))
		}
		return result
	}
}

// siteOfPanic returns the user's nearest line, or "". Ginkgo's own location for a panic is in Go's runtime.
func siteOfPanic(location types.CodeLocation) string {
	for _, frame := range foreign.Frames(location.FullStackTrace) {
		if !callsite.IsPlumbing(frame.Function, frame.File) {
			return callsite.Short(frame.File, frame.Line)
		}
	}
	return ""
}
