package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/settings"
)

// modeSpecs call the library in the ways that frameworks do. docs/modes.md lists them.
// Ginkgo orders specs by their lines, so each list of them is a helper, and takes its place from here: the simpler ones come first.
func modeSpecs(w *World, given *settings.Settings) {
	m := modes{world: w, given: given}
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
}

// modeSpec is one way of calling the library.
type modeSpec struct {
	// name is what a failure calls the mode, and text is the spec's.
	name, text string
	// needs are the ways without which the spec is not run. A program that needs more is only left out.
	needs verify.Mode
	// isCostly marks a spec that makes several communicators, which take seconds each on GPUs. Only a thorough world runs it.
	isCostly bool
	// programs returns what to run, in order.
	programs func(modeCalls) []verify.Program
}

// modeCalls are the plain calls that a spec makes its programs of.
type modeCalls struct {
	*verify.Chooser
	sweeper *sweeper
	purpose string
	// isThorough is [modes.isThorough].
	isThorough bool
}

func (m modes) declare(spec modeSpec, requirements ...Requirement) {
	GinkgoHelper()
	sweep := func(s *sweeper) {
		calls := modeCalls{Chooser: s.chooser(spec.name), sweeper: s, purpose: spec.name, isThorough: m.isThorough()}
		s.run(spec.programs(calls)...)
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
	sweep := sweepingInMode(m.given, spec.name, choose)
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

// isThorough reports whether this world has all of every spec. At level quick only a backend's largest has.
func (m modes) isThorough() bool { return m.world.Full() || m.world.Size() == m.largestSize() }

// onlyInWorldOf ends the body at level quick, unless this is the world of that size.
func (m modes) onlyInWorldOf(r *Rank, size int) {
	if !m.world.Full() && m.world.Size() != size {
		r.Unsupported("at level quick it runs only with " + ranklist.Count(size))
	}
}

// matrix returns calls among which a mode meets every kind, dtype, op and size class. A world that is not thorough gets one of each kind.
func (c modeCalls) matrix() []verify.Step {
	steps := withinBlockLimit(c.sweeper.rank, c.sweeper.plan, c.sweeper.plan.ForMode(c.purpose, false))
	if c.isThorough {
		return steps
	}
	isMet := map[ccl.Kind]bool{}
	return filtered(steps, func(step verify.Step) bool {
		isFirst := !isMet[step.Kind]
		isMet[step.Kind] = true
		return isFirst
	})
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
