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
	// matrix is that of [modeCalls.matrix], which a rank's process makes once.
	matrix *[]verify.Step
}

func newModes(w *World, given *settings.Settings) modes {
	return modes{world: w, given: given, rightWhenPlain: map[verify.Step]bool{}, matrix: new([]verify.Step)}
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
	// hasOneRankKernel marks a mode for which NCCL has a kernel of its own on one rank, where it otherwise only copies.
	hasOneRankKernel bool
	// programs returns what to run, in order.
	programs func(modeCalls) []verify.Program
}

// modeCalls are the plain calls that a spec makes its programs of.
type modeCalls struct {
	*verify.Chooser
	sweeper *sweeper
	modes   modes
}

func (m modes) declare(spec modeSpec, requirements ...Requirement) {
	GinkgoHelper()
	sweep := func(s *sweeper) {
		programs := spec.programs(modeCalls{Chooser: s.chooser(modesPurpose), sweeper: s, modes: m})
		if !m.runsAllOf(spec) {
			programs = quarterOf(filtered(programs, s.isSupported), uint64(s.rank.Seed())+uint64(m.world.Size()))
		}
		s.run(programs...)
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

// runsAllOf reports whether this world runs all of the spec's programs. At level quick a smaller world runs a quarter, to save time.
func (m modes) runsAllOf(spec modeSpec) bool {
	size := m.world.Size()
	return m.world.Full() || size == m.largestSize() || size == 1 && spec.hasOneRankKernel
}

// quarterOf returns every fourth program, and at least one if there is any. Four turns that follow each other have them all.
func quarterOf(programs []verify.Program, turn uint64) []verify.Program {
	stride := min(4, len(programs))
	var quarter []verify.Program
	for i, program := range programs {
		if i%stride == int(turn%uint64(stride)) {
			quarter = append(quarter, program)
		}
	}
	return quarter
}

// onlyInWorldOf ends the body at level quick, unless this is the world of that size.
func (m modes) onlyInWorldOf(r *Rank, size int) {
	if !m.world.Full() && m.world.Size() != size {
		r.Unsupported("at level quick it runs only with " + ranklist.Count(size))
	}
}

// matrix returns calls among which a mode meets every kind, dtype, op and size class.
func (c modeCalls) matrix() []verify.Step {
	if *c.modes.matrix == nil {
		*c.modes.matrix = withinBlockLimit(c.sweeper.rank, c.sweeper.plan, c.sweeper.plan.ForMode(modesPurpose, false))
	}
	return slices.Clone(*c.modes.matrix)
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
