package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) groupSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "a group of transfers",
		text:     "a group's transfers may be empty, uneven, or several to one peer",
		programs: groupsOfTransfers,
	}, Needs(ccl.Send, ccl.Recv))
	m.declare(modeSpec{
		name:     "a group of collectives",
		text:     "a group may have a call for each root, or span communicators",
		programs: groupsOfCollectives,
	})
}

// exchangeLike returns a group with a transfer like the given one to each distance, each with another count.
func exchangeLike(c modeCalls, like verify.Step, distances []int, bytes int) verify.Program {
	return grouped(mapped(distances, func(distance int) verify.Step {
		step := c.Vary(like, bytes)
		step.Root = distance
		return step
	})...)
}

// unevenExchange is an all-to-all in which each pair of ranks trades another amount, as tokens go to their experts.
func unevenExchange(c modeCalls, mode verify.Mode, bytes int) verify.Program {
	return in(mode, exchangeLike(c, c.Of(ccl.Send, bytes), c.sweeper.distances(), bytes)...)
}

func groupsOfTransfers(c modeCalls) []verify.Program {
	all := c.sweeper.distances()
	var programs []verify.Program
	for _, dtype := range ccl.DTypes() {
		exchange := exchangeLike(c, verify.Step{Kind: ccl.Send, DType: dtype}, all, small)
		programs = append(programs, in(verify.Uneven, exchange...), in(verify.Sparse, exchange...))
	}
	for _, bytes := range []int{small / 32, small, large / 8, large} {
		bytes = min(bytes, 4*large/len(all))
		like := c.Of(ccl.Send, bytes)
		oneEach := exchangeLike(c, like, all, bytes)
		programs = append(programs, oneEach, in(verify.Uneven, oneEach...), in(verify.Sparse, oneEach...))
		if len(all) > 1 { // with nothing sent to the rank itself
			toOthers := slices.Clone(oneEach[1:])
			toOthers[0].Grouped = false
			programs = append(programs, toOthers)
		}
		// Several to one peer: each pair of ranks has one for each of its experts.
		toNext := exchangeLike(c, like, slices.Repeat([]int{1}, 5), bytes/4)
		alike := mapped(toNext, func(step verify.Step) verify.Step { return withCount(step, toNext[0].Count) })
		programs = append(programs, toNext, alike, in(verify.Uneven, exchangeLike(c, like, slices.Repeat(all, 3), bytes/4)...))
		programs = append(programs, withEmptyTransfers(toNext)...)
		programs = append(programs, withEmptyTransfers(oneEach)...)
	}
	beside := append(unevenExchange(c, verify.Uneven, small), c.Of(ccl.AllReduce, small))
	return append(programs, grouped(beside...))
}

func withCount(step verify.Step, count int) verify.Step {
	step.Count = count
	return step
}

// withEmptyTransfers returns the group with its first transfer empty, with its last, with every other one, and with all.
func withEmptyTransfers(group verify.Program) []verify.Program {
	choices := []func(int) bool{
		func(i int) bool { return i == 0 },
		func(i int) bool { return i == len(group)-1 },
		func(i int) bool { return i%2 == 1 },
		func(int) bool { return true },
	}
	return mapped(choices, func(isEmpty func(int) bool) verify.Program {
		steps := slices.Clone(group)
		for i := range steps {
			if isEmpty(i) {
				steps[i].Count = 0
			}
		}
		return steps
	})
}

func groupsOfCollectives(c modeCalls) []verify.Program {
	var programs []verify.Program
	// This is how PyTorch gathers, or reduces and scatters, tensors of unequal sizes. NCCL fuses such broadcasts.
	roots := slices.Repeat(c.sweeper.distances(), 1+4/c.ranks())
	for _, kind := range []ccl.Kind{ccl.Broadcast, ccl.Reduce} {
		for _, bytes := range []int{small / 32, small, large / 8} {
			programs = append(programs, exchangeLike(c, c.Of(kind, bytes), roots, bytes))
		}
	}
	for _, step := range c.ofEachKind(small) {
		alike := func() verify.Step { return c.Vary(step, small) }
		programs = append(programs, grouped(alternating(draw(4, alike), 0, verify.Twin)...), grouped(alternating(draw(2, alike), 1, verify.Twin)...))
	}
	// One communicator has far more to launch than the other.
	lopsided := draw(64, func() verify.Step { return c.Step(small / 8) })
	lopsided[len(lopsided)-1].Comm = verify.Twin
	return append(programs, grouped(lopsided...))
}
