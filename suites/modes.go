package suites

import (
	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/verify"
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
	rightWhenPlain map[plainCall]bool
	// matrices has that of [modeCalls.matrix] for each number of ranks, which a rank's process makes once.
	matrices map[int][]verify.Step
}

func newModes(w *World, given *settings.Settings) modes {
	return modes{world: w, given: given, rightWhenPlain: map[plainCall]bool{}, matrices: map[int][]verify.Step{}}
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
