package suites

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

// Most calls in a sequence are small, so that there can be many. A few are large enough to still be running when the next is issued.
const (
	small = 8 << 10
	large = 1 << 20
)

func sequenceSpecs(w *World) {
	spec := func(text string, programs func(*verify.Chooser) []verify.Program, requirements ...Requirement) {
		GinkgoHelper()
		It(text, w.OnRanks(sweeping(w, func(s *sweeper) { s.run(programs(s.chooser(text))...) }), requirements...))
	}

	spec("a group may mix any two dtypes", func(c *verify.Chooser) (programs []verify.Program) {
		for _, first := range ccl.DTypes() {
			for _, second := range ccl.DTypes() {
				programs = append(programs, grouped(c.Vary(verify.Step{DType: first}, small), c.Vary(verify.Step{DType: second}, small)))
			}
		}
		return programs
	}, Needs(ccl.AllReduce))

	spec("a group may mix any calls, and be long", func(c *verify.Chooser) []verify.Program {
		programs := pairsOfKinds(c, grouped)
		for _, length := range []int{3, 5, 8, 9, 17, 33, 65, 130} {
			programs = append(programs, grouped(draw(length, func() verify.Step { return c.Step(small / 8) })...))
		}
		for _, kind := range verify.Kinds() { // calls that are alike may be fused
			like := c.Of(kind, small)
			programs = append(programs, grouped(draw(10, func() verify.Step { return c.Vary(like, small) })...), grouped(c.Vary(like, large), c.Step(large), c.Step(small)))
		}
		return programs
	})

	spec("calls may follow each other with no sync", func(c *verify.Chooser) []verify.Program {
		programs := pairsOfKinds(c, inOrder)
		for _, kind := range verify.Kinds() {
			like := c.Of(kind, large)
			programs = append(programs, inOrder(like, c.Vary(like, small), c.Vary(like, large)), draw(verify.Attempts, func() verify.Step { return c.Vary(like, small) }))
		}
		return append(programs, draw(300, func() verify.Step { return c.Step(64) }))
	})

	spec("a call may take the output of the one before, or overwrite its input", func(c *verify.Chooser) (programs []verify.Program) {
		for i := range 8 * len(verify.Kinds()) {
			first := c.Of(verify.Kinds()[i/8], small)
			second := c.After(first)
			programs = append(programs, inOrder(first, second, c.After(second)))
			first.InPlace = false
			programs = append(programs, inOrder(first, c.Over(first)))
		}
		return programs
	})

	spec("the same call may be repeated on new data, in the same memory or in new", func(c *verify.Chooser) (programs []verify.Program) {
		for _, kind := range verify.Kinds() {
			for _, bytes := range []int{small / 32, small, large / 4} {
				step := c.Of(kind, bytes)
				programs = append(programs, slices.Concat(inOrder(synced(step)).Repeat(4)...))
			}
		}
		freed := c.Step(small)
		freed.Free = true
		return append(programs, inOrder(freed).Repeat(verify.Attempts)...)
	})

	spec("several streams and communicators may be busy at once", func(c *verify.Chooser) []verify.Program {
		apart := func(stream int, comm verify.Layout) func(...verify.Step) verify.Program {
			return func(steps ...verify.Step) verify.Program {
				for i := 1; i < len(steps); i += 2 {
					steps[i].Stream, steps[i].Comm = stream, comm
				}
				return steps
			}
		}
		programs := pairsOfKinds(c, apart(1, verify.Twin))
		for _, kind := range verify.Kinds() {
			for _, bytes := range []int{small, large / 2} {
				like := func() verify.Step { return c.Of(kind, bytes) }
				programs = append(programs, apart(1, verify.World)(draw(4, like)...), apart(0, verify.Twin)(draw(4, like)...), apart(2, verify.Halves)(draw(4, like)...))
			}
		}
		return programs
	})

	spec("ranks may be in another order than their devices, or be only some of them", func(c *verify.Chooser) (programs []verify.Program) {
		for _, layout := range []verify.Layout{verify.Rotated, verify.Reversed, verify.Halves} {
			for _, kind := range verify.Kinds() {
				for _, bytes := range []int{64, small, small, small, large} {
					step := c.Of(kind, bytes)
					step.Comm = layout
					programs = append(programs, inOrder(step))
				}
			}
		}
		return programs
	}, MinRanks(2))

	spec("any rank may come late", func(c *verify.Chooser) (programs []verify.Program) {
		late := func(step verify.Step, rank int, delay time.Duration) verify.Program {
			step.LateRank, step.Delay = rank, delay
			return inOrder(step, c.Step(small)) // the others run ahead meanwhile
		}
		for i, kind := range verify.Kinds() {
			step := c.Of(kind, small)
			programs = append(programs, late(step, step.Root, 2*time.Millisecond), late(c.Of(kind, large), step.Root+1+i%max(w.Size()-1, 1), 10*time.Millisecond))
		}
		return append(programs, late(c.Of(ccl.AllReduce, small), w.Size()-1, 120*time.Millisecond))
	}, MinRanks(2))

	spec("random programs agree with the model", func(c *verify.Chooser) []verify.Program {
		if w.Full() {
			return randomPrograms(c, 1000)
		}
		return randomPrograms(c, 40)
	})

	if duration := soakTime(w); duration > 0 {
		It("random programs go on agreeing with the model", w.OnRanks(sweeping(w, func(s *sweeper) { soak(s, duration) })))
	}
}

func inOrder(steps ...verify.Step) verify.Program { return steps }

func grouped(steps ...verify.Step) verify.Program {
	for i := range steps[1:] {
		steps[i+1].Grouped = true
	}
	return steps
}

func synced(step verify.Step) verify.Step {
	step.Sync = true
	return step
}

func draw(length int, next func() verify.Step) verify.Program {
	return inRankOrder(length, func(int) []verify.Step { return []verify.Step{next()} })
}

// pairsOfKinds joins a call of each kind to one of each.
func pairsOfKinds(c *verify.Chooser, join func(...verify.Step) verify.Program) (programs []verify.Program) {
	for _, first := range verify.Kinds() {
		for _, second := range verify.Kinds() {
			programs = append(programs, join(c.Of(first, small), c.Of(second, small)))
		}
	}
	return programs
}

func randomPrograms(c *verify.Chooser, count int) (programs []verify.Program) {
	for i := range count {
		bytes := small
		if i%10 == 9 {
			bytes = large
		}
		programs = append(programs, c.Program(2+i%23, bytes))
	}
	return programs
}

func soakTime(w *World) time.Duration {
	text := w.Setting("soak")
	if w.Full() {
		text = cmp.Or(text, "10s")
	}
	duration, _ := time.ParseDuration(text) // none is 0
	return duration
}

// soak goes by rank 0's clock, so that all ranks stop together.
func soak(s *sweeper, duration time.Duration) {
	r, c, end := s.r, s.chooser("soak"), time.Now().Add(duration)
	for round := 0; ; round++ {
		s.run(randomPrograms(c, 100)...)
		key := fmt.Sprint("soak ", round)
		if r.ID() == 0 {
			Expect(r.Store().Set(r.Context(), key, fmt.Append(nil, time.Now().After(end)))).To(Succeed())
		}
		isOver, err := r.Store().Get(r.Context(), key)
		Expect(err).NotTo(HaveOccurred())
		if string(isOver[0]) == "true" {
			return
		}
	}
}
