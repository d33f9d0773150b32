package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/settings"
)

// modeSpecs call the library in the ways that frameworks do. docs/modes.md lists them.
// Ginkgo orders specs by their lines, so each list of them is a helper, and takes its place from here: the simpler ones come first.
func modeSpecs(w *World, given *settings.Settings) {
	m := newModes(w, given)
	m.graphSpecs()
	m.memorySpecs()
	m.scalarSpecs()
	m.streamSpecs()
	m.communicatorSpecs()
	m.groupSpecs()
	m.queueSpecs()
}

// modes declares the specs of one world.
type modes struct {
	world *World
	given *settings.Settings
	// rightWhenPlain is [sweeper.rightWhenPlain]. It lasts as long as a rank's process.
	rightWhenPlain map[verify.Step]bool
}

func newModes(w *World, given *settings.Settings) modes {
	return modes{world: w, given: given, rightWhenPlain: map[verify.Step]bool{}}
}

// modesPurpose is that for which every mode's calls are drawn. So many are the same, and are made plainly only once.
const modesPurpose = "modes"

// modeSpec is one way of calling the library.
type modeSpec struct {
	// name is what a failure calls the mode, and text is the spec's.
	name, text string
	// needs are the ways without which the spec is not run. A program that needs more is only left out.
	needs verify.Mode
	// isCostly marks a spec that makes several communicators, which take seconds each on GPUs. At level quick only the largest world runs it.
	isCostly bool
	// programs returns what to run, in order.
	programs func(modeCalls) []verify.Program
}

// modeCalls are the plain calls that a spec makes its programs of.
type modeCalls struct {
	*verify.Chooser
	sweeper *sweeper
}

func (m modes) declare(spec modeSpec, requirements ...Requirement) {
	GinkgoHelper()
	sweep := func(s *sweeper) {
		programs := spec.programs(modeCalls{Chooser: s.chooser(modesPurpose), sweeper: s})
		s.run(m.shareOf(filtered(programs, s.isSupported), s.rank.Seed())...)
	}
	body := m.inMode(spec, sweep)
	It(spec.text, m.world.OnRanks(func(r *Rank) {
		if spec.isCostly {
			m.onlyInWorldOf(r, m.largestSize())
		}
		body(r)
	}, requirements...))
}

// inMode makes the body of a spec, which is not run on a device that lacks what it needs.
func (m modes) inMode(spec modeSpec, choose func(*sweeper)) func(*Rank) {
	sweep := sweepingInMode(m.given, spec.name, m.rightWhenPlain, choose)
	return func(r *Rank) {
		for _, need := range spec.needs.Needs() {
			if !r.Supports(need) {
				r.Declined("the library has no " + need.String())
			}
		}
		sweep(r)
	}
}

func (m modes) largestSize() int { return slices.Max(m.world.Sizes()) }

// shareOf returns those of a spec's programs that this world runs. One rank alone and the largest world take other paths
// through a library, so they run all. At level quick a world between them runs a quarter, and the seed says which.
func (m modes) shareOf(programs []verify.Program, seed int64) []verify.Program {
	size := m.world.Size()
	if m.world.Full() || size == 1 || size == m.largestSize() || len(programs) == 0 {
		return programs
	}
	const stride = 4
	first := (uint64(seed) + uint64(size)) % uint64(min(stride, len(programs)))
	var share []verify.Program
	for i := int(first); i < len(programs); i += stride {
		share = append(share, programs[i])
	}
	return share
}

// onlyInWorldOf ends the body at level quick, unless this is the world of that size.
func (m modes) onlyInWorldOf(r *Rank, size int) {
	if !m.world.Full() && m.world.Size() != size {
		r.Unsupported("at level quick it runs only with " + ranklist.Count(size))
	}
}

// matrix returns calls among which a mode meets every kind, dtype, op and size class.
func (c modeCalls) matrix() []verify.Step {
	return withinBlockLimit(c.sweeper.rank, c.sweeper.plan, c.sweeper.plan.ForMode(modesPurpose, false))
}

// ofEachKind returns a call of each kind, with up to so many bytes.
func (c modeCalls) ofEachKind(bytes int) []verify.Step {
	var steps []verify.Step
	for _, kind := range verify.Kinds() {
		steps = append(steps, c.Of(kind, bytes))
	}
	return steps
}

func (c modeCalls) ranks() int { return c.sweeper.plan.Ranks }

// in returns a copy of the steps, each with the mode too.
func in(mode verify.Mode, steps ...verify.Step) verify.Program {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Mode |= mode
	}
	return steps
}

// eachIn makes a program of each step, with the mode too.
func eachIn(mode verify.Mode, steps []verify.Step) []verify.Program {
	return mapped(steps, func(step verify.Step) verify.Program { return in(mode, step) })
}

// synced returns a copy of the steps, after the last of which the ranks wait.
func synced(steps verify.Program) verify.Program {
	steps = slices.Clone(steps)
	steps[len(steps)-1].Sync = true
	return steps
}
