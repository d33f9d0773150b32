package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) graphSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "graph",
		text:     "a graph is captured once, and replayed on new data",
		needs:    verify.InGraph,
		programs: func(c modeCalls) []verify.Program { return eachIn(verify.InGraph, c.matrix()) },
	})
	m.declare(modeSpec{
		name:     "graphs among plain calls",
		text:     "graphs mix with plain calls, and with each other",
		needs:    verify.InGraph,
		programs: mixedGraphs,
	})
}

func mixedGraphs(c modeCalls) []verify.Program {
	var programs []verify.Program
	for _, step := range c.ofEachKind(small) {
		// Two graphs of different sizes take turns, with a plain call of the same kind after each.
		programs = append(programs, slices.Concat(
			in(verify.InGraph, step), inOrder(c.Vary(step, small)),
			in(verify.InGraph, c.Vary(step, 8*small)), inOrder(c.Vary(step, small))))

		// As in a training step, a graph takes the output of a plain call, and gives its own to another.
		captured := c.After(step)
		programs = append(programs, slices.Concat(inOrder(step), in(verify.InGraph, captured), inOrder(c.After(captured))))
	}
	anyCall := func() verify.Step { return c.Step(small) }
	return append(programs,
		in(verify.InGraph, draw(32, anyCall)...),
		in(verify.InGraph, grouped(draw(8, anyCall)...)...),
		in(verify.InGraph, alternating(draw(6, anyCall), 1, verify.World)...), // which forks
		in(verify.InGraph, alternating(draw(4, anyCall), 0, verify.Twin)...),
		in(verify.InGraph, unevenExchange(c, verify.Uneven, small)...),
		slices.Concat(in(verify.InGraph|verify.OnDefaultStream, c.Of(ccl.AllReduce, small)), inOrder(anyCall())),
		slices.Concat(in(verify.InGraph|verify.OnNewStream, c.Of(ccl.AllReduce, small)), inOrder(anyCall())),
	)
}
