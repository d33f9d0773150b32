package suites

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/awake"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
)

// Most calls in a sequence are small, so that there can be many. A few are large enough to still be running when the next is issued.
const (
	small = 8 << 10
	large = 1 << 20
)

// sequenceSpecs each draw programs from a chooser. That is seeded by the spec's text, and so draws the same on every rank.
func sequenceSpecs(w *World, given *settings.Settings, times timing.Suites) {
	spec := func(text string, programs func(*verify.Chooser) []verify.Program, requirements ...Requirement) {
		GinkgoHelper()
		body := sweeping(given, func(s *sweeper) { s.run(programs(s.chooser(text))...) })
		It(text, w.OnRanks(body, requirements...))
	}

	spec("a group may mix any two dtypes", groupsOfTwoDTypes, Needs(ccl.AllReduce))
	spec("a group may mix any calls, and be long", mixedGroups)
	spec("calls may follow each other with no sync", unsyncedCalls)
	dependentSpec(w, *given)
	spec("the same call may be repeated on new data, in the same memory or in new", repeatedCalls)
	spec("several streams and communicators may be busy at once", concurrentCalls)
	spec("ranks may be in another order than their devices, or be only some of them", callsOnOtherComms, MinRanks(2))
	spec("any rank may come late", func(c *verify.Chooser) []verify.Program { return lateCalls(c, w.Size(), times) }, MinRanks(2))
	spec("random programs agree with the model", func(c *verify.Chooser) []verify.Program {
		if w.Full() {
			return randomPrograms(c, 1000)
		}
		return randomPrograms(c, 40)
	})

	soakTime := given.Soak
	if soakTime == 0 && w.Full() {
		soakTime = times.Soak
	}
	if soakTime > 0 {
		soakSpec(w, given, soakTime)
	}
}

// dependentSpec makes its calls in small groups too, since only there can package verify work out what a chain of them must give.
func dependentSpec(w *World, given settings.Settings) {
	GinkgoHelper()
	const text, mostChainedRanks = "a call may take the output of the one before, or overwrite its input", 32
	given.MaxPeers = min(given.MaxPeers, mostChainedRanks)
	It(text, w.OnRanks(sweeping(&given, func(s *sweeper) { s.run(dependentCalls(s.chooser(text))...) })))
}

// soakSpec also tells the ledger whether the soak was made.
func soakSpec(w *World, given *settings.Settings, duration time.Duration) {
	onRanks := w.OnRanks(sweeping(given, func(s *sweeper) { soak(s, duration) }))
	It("random programs go on agreeing with the model", Label("soak"), func(ctx SpecContext) {
		check := ledger.Soak(given).NotChecked("its spec did not pass in every world")
		defer func() { addMark(report.Mark{Checks: []report.Entry{check}, Attempted: []report.Ask{check.Ask}}) }()
		onRanks(ctx)
		check = ledger.Soak(given).Met()
		if given.Calls != "" {
			check = ledger.Soak(given).NotChecked("the calls setting took its place")
		}
	})
}

func groupsOfTwoDTypes(c *verify.Chooser) []verify.Program {
	var programs []verify.Program
	for _, first := range ccl.DTypes() {
		for _, second := range ccl.DTypes() {
			programs = append(programs, grouped(c.Vary(verify.Step{DType: first}, small), c.Vary(verify.Step{DType: second}, small)))
		}
	}
	return programs
}

func mixedGroups(c *verify.Chooser) []verify.Program {
	programs := pairsOfKinds(c, grouped)
	for _, length := range []int{3, 5, 8, 9, 17, 33, 65, 130} {
		steps := draw(length, func() verify.Step { return c.Step(small / 8) })
		programs = append(programs, grouped(steps...))
	}
	for _, kind := range verify.Kinds() { // calls that are alike may be fused
		like := c.Of(kind, small)
		alike := draw(10, func() verify.Step { return c.Vary(like, small) })
		programs = append(programs, grouped(alike...), grouped(c.Vary(like, large), c.Step(large), c.Step(small)))
	}
	return programs
}

func unsyncedCalls(c *verify.Chooser) []verify.Program {
	programs := pairsOfKinds(c, inOrder)
	for _, kind := range verify.Kinds() {
		like := c.Of(kind, large)
		programs = append(programs,
			inOrder(like, c.Vary(like, small), c.Vary(like, large)),
			draw(verify.Attempts, func() verify.Step { return c.Vary(like, small) }))
	}
	return append(programs, draw(300, func() verify.Step { return c.Step(64) }))
}

func dependentCalls(c *verify.Chooser) []verify.Program {
	var programs []verify.Program
	for _, kind := range verify.Kinds() {
		for range 8 {
			first := c.Of(kind, small)
			second := c.After(first)
			programs = append(programs, inOrder(first, second, c.After(second)))
			first.InPlace = false
			programs = append(programs, inOrder(first, c.Over(first)))
		}
	}
	return programs
}

func repeatedCalls(c *verify.Chooser) []verify.Program {
	var programs []verify.Program
	for _, kind := range verify.Kinds() {
		for _, bytes := range []int{small / 32, small, large / 4} {
			synced := c.Of(kind, bytes)
			synced.Sync = true
			programs = append(programs, slices.Concat(inOrder(synced).Repeat(4)...))
		}
	}
	freed := c.Step(small)
	freed.Free = true
	return append(programs, inOrder(freed).Repeat(verify.Attempts)...)
}

func concurrentCalls(c *verify.Chooser) []verify.Program {
	programs := pairsOfKinds(c, func(steps ...verify.Step) verify.Program { return alternating(steps, 1, verify.Twin) })
	for _, kind := range verify.Kinds() {
		for _, bytes := range []int{small, large / 2} {
			ofKind := func() verify.Step { return c.Of(kind, bytes) }
			programs = append(programs,
				alternating(draw(4, ofKind), 1, verify.World),
				alternating(draw(4, ofKind), 0, verify.Twin),
				alternating(draw(4, ofKind), 2, verify.Halves))
		}
	}
	return programs
}

func callsOnOtherComms(c *verify.Chooser) []verify.Program {
	var programs []verify.Program
	for _, comm := range []verify.Layout{verify.Rotated, verify.Reversed, verify.Halves} {
		for _, kind := range verify.Kinds() {
			for _, bytes := range []int{64, small, small, small, large} {
				step := c.Of(kind, bytes)
				step.Comm = comm
				programs = append(programs, inOrder(step))
			}
		}
	}
	return programs
}

// lateCalls has the root come late to a small call of each kind, and some other rank to a large one.
func lateCalls(c *verify.Chooser, ranks int, times timing.Suites) []verify.Program {
	late := func(step verify.Step, rank int, delay time.Duration) verify.Program {
		step.LateRank = rank
		step.Delay = delay
		return inOrder(step, c.Step(small)) // the others run ahead meanwhile
	}
	var programs []verify.Program
	for i, kind := range verify.Kinds() {
		step := c.Of(kind, small)
		otherRank := step.Root + 1 + i%max(ranks-1, 1)
		programs = append(programs, late(step, step.Root, times.LateForSmall), late(c.Of(kind, large), otherRank, times.LateForLarge))
	}
	return append(programs, late(c.Of(ccl.AllReduce, small), ranks-1, times.VeryLate))
}

// randomPrograms have from 2 to 24 steps. One in ten has large calls.
func randomPrograms(c *verify.Chooser, count int) []verify.Program {
	programs := make([]verify.Program, count)
	for i := range programs {
		bytes := small
		if i%10 == 9 {
			bytes = large
		}
		programs[i] = c.Program(2+i%23, bytes)
	}
	return programs
}

// soak runs random programs for at least the duration. It goes by the time for which rank 0 has been running, so that all ranks stop together.
func soak(s *sweeper, duration time.Duration) {
	if s.extent != allOnWorld { // the world and the groups have half each
		duration /= 2
	}
	c := s.chooser("soak")
	soaking, cancel := awake.WithTimeout(context.Background(), duration, nil)
	defer cancel()
	for round := 0; ; round++ {
		s.run(randomPrograms(c, 100)...)
		isOver := s.rank.ID() == 0 && soaking.Err() != nil
		if fromFirstRank(s.rank, fmt.Sprint("soak ", round), isOver) {
			return
		}
	}
}

// inOrder makes a program of steps that follow each other on one stream.
func inOrder(steps ...verify.Step) verify.Program { return steps }

// grouped makes a program of steps that are one group.
func grouped(steps ...verify.Step) verify.Program {
	for i := 1; i < len(steps); i++ {
		steps[i].Grouped = true
	}
	return steps
}

// alternating makes a program in which every second step is on that stream and communicator.
func alternating(steps []verify.Step, stream int, comm verify.Layout) verify.Program {
	for i := 1; i < len(steps); i += 2 {
		steps[i].Stream = stream
		steps[i].Comm = comm
	}
	return steps
}

// draw makes a program of so many steps from next.
func draw(length int, next func() verify.Step) verify.Program {
	program := make(verify.Program, length)
	for i := range program {
		program[i] = next()
	}
	return program
}

// pairsOfKinds joins a call of each kind to one of each.
func pairsOfKinds(c *verify.Chooser, join func(...verify.Step) verify.Program) []verify.Program {
	var programs []verify.Program
	for _, first := range verify.Kinds() {
		for _, second := range verify.Kinds() {
			programs = append(programs, join(c.Of(first, small), c.Of(second, small)))
		}
	}
	return programs
}
