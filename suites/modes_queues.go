package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

const (
	// queueDepth is past the 1,024 launches that CUDA queues before it holds the host up.
	queueDepth = 1100
	// enduranceCalls has more than 2^17 collectives among them, and more than 2^16 all-reduces.
	enduranceCalls = 130 << 10
	// enduranceBatch is how many of those are in flight at once. Their data comes round again after enduranceBatches of those.
	// Both are odd, so that no slot of a library's ring buffer gets the same data twice running.
	enduranceBatch, enduranceBatches = 1023, 3
	// mostEnduringMocks bounds the time of that where one process serves all the ranks.
	mostEnduringMocks = 8
	// tiny is the most bytes in a call of either.
	tiny = 256
)

func (m modes) queueSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "a deep queue",
		text:     "over a thousand calls may be queued with no sync",
		programs: deepQueues,
	})
}

func enduranceSpec(w *World, given *settings.Settings) {
	m := newModes(w, given)
	// NCCL takes 20 times as long over a call that does not block. A library with no such choice may take minutes, so that is left to level full.
	endurance := modeSpec{name: "endurance", needs: verify.Blocking}
	if m.world.Full() {
		endurance.needs = 0
	}
	body := m.inMode(endurance, endure)
	It("over 2^17 small calls on one communicator are each right", m.world.OnRanks(func(r *Rank) {
		m.onlyInWorldOf(r, m.enduringSize(r))
		body(r)
	}))
}

// tinyCalls returns so many of the kinds, dtypes and sizes that a long run is made of. Every second one is an all-reduce,
// and the last is a transfer.
func tinyCalls(c *verify.Chooser, count int) []verify.Step {
	others := filtered(verify.Kinds(), func(kind ccl.Kind) bool { return kind != ccl.AllReduce && kind != ccl.Send })
	steps := make([]verify.Step, count)
	for i := range steps {
		kind := ccl.AllReduce
		if i == count-1 {
			kind = ccl.Send
		} else if i%2 == 1 {
			kind = others[i/2%len(others)]
		}
		steps[i] = c.Of(kind, tiny)
	}
	return steps
}

// cycle returns so many steps that go round the given ones, from the one with the number first. Each has data of its own.
func cycle(steps []verify.Step, first, count int) verify.Program {
	program := make(verify.Program, count)
	for i := range program {
		program[i] = steps[(first+i)%len(steps)]
		program[i].ID = first + i + 1
	}
	return program
}

func deepQueues(c modeCalls) []verify.Program {
	calls := tinyCalls(c.Chooser, 32)
	// The last rank comes late, so that the others' queues fill before anything can run.
	mixed := cycle(calls, 0, queueDepth)
	mixed[0].LateRank = c.ranks() - 1
	mixed[0].Delay = timing.Default().Suites.LateForLarge
	alike := cycle(calls[:1], 0, queueDepth)
	// Rank 0 waits for each call, and the others for none.
	paced := in(verify.Paced, cycle(calls, 0, queueDepth/8)...)
	return []verify.Program{mixed, alike, paced}
}

func endure(s *sweeper) {
	if s.extent == denseOnGroup { // the world has endured
		return
	}
	if !s.plan.Full && !isOnGPU(s.rank) && s.rank.Size() > mostEnduringMocks {
		s.rank.Declined(fmt.Sprintf("endurance on more than %d ranks that have no GPU is left to level full", mostEnduringMocks))
	}
	calls := s.withinExtent([]verify.Program{tinyCalls(s.chooser("endurance"), 128)})[0]
	if s.rank.Supports(verify.Blocking.Needs()...) {
		calls = in(verify.Blocking, calls...)
	}
	batches := make([]verify.Program, enduranceBatches)
	for i := range batches {
		batches[i] = cycle(calls, i*enduranceBatch, enduranceBatch)
	}
	s.runPlain(calls)
	s.conclude(s.runner.Endure(enduranceCalls, batches...))
}
