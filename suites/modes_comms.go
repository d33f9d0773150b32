package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func (m modes) communicatorSpecs() {
	GinkgoHelper()
	m.declare(modeSpec{
		name:     "a blocking communicator",
		text:     "a communicator may block, and then use the thread's default stream",
		needs:    verify.Blocking,
		programs: blockingCalls,
		isCostly: true,
	})
	m.declare(modeSpec{
		name:     "splits that share resources",
		text:     "splits may share their parent's resources, with either used first",
		needs:    verify.OnChild,
		programs: sharedSplits,
		isCostly: true,
	})
	m.declare(modeSpec{
		name:  "a shrunk communicator",
		text:  "a communicator may shrink, and its parent goes on working",
		needs: verify.Shrunk,
		programs: func(c modeCalls) []verify.Program {
			inTurn := mapped(c.ofEachKind(small), func(step verify.Step) verify.Program {
				return slices.Concat(in(verify.Shrunk, step), inOrder(c.Vary(step, small)))
			})
			return append(eachIn(verify.Shrunk, c.matrix()), inTurn...)
		},
		isCostly: true,
	}, MinRanks(2))
	m.declare(modeSpec{
		name:  "several ranks in one process",
		text:  "one process may hold several ranks of a communicator",
		needs: verify.InOneProcess,
		programs: func(c modeCalls) []verify.Program {
			return append(eachIn(verify.InOneProcess, c.matrix()),
				in(verify.InOneProcess, c.ofEachKind(small)...),
				in(verify.InOneProcess, grouped(c.ofEachKind(small)...)...),
				in(verify.InOneProcess, unevenExchange(c, verify.Uneven, small)...))
		},
	}, MinRanks(2))
}

// blockingCalls also has the modes that take another path there, since the library then launches from the caller's thread.
// Every other spec's communicators do not block.
func blockingCalls(c modeCalls) []verify.Program {
	matrix := c.matrix()
	programs := slices.Concat(
		eachIn(verify.Blocking, matrix),
		eachIn(verify.OnThreadStream, matrix),
		changingStreams(c, verify.OnThreadStream, verify.Blocking),
		changingStreams(c, verify.OnDefaultStream, verify.Blocking),
		changingStreams(c, verify.OnNewStream, verify.Blocking))
	for _, mode := range []verify.Mode{0, verify.InGraph, verify.FromOtherThread, verify.HostScalar, verify.InWindow} {
		steps := append(c.ofEachKind(small), c.Vary(verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32}, small))
		programs = append(programs, in(verify.Blocking|mode, steps...), in(verify.Blocking|mode, grouped(steps...)...))
	}
	return programs
}

// sharedSplits makes a parent and splits it twice. A library sets up much only on first use, so the order of those matters:
// one child, which has fewer CTAs, makes each call before the parent does, and the others after. They then outlive it.
func sharedSplits(c modeCalls) []verify.Program {
	const earlyChild = verify.OnChild | verify.FewCTAs
	programs := mapped(c.matrix(), func(step verify.Step) verify.Program {
		return slices.Concat(synced(in(earlyChild, step)), in(verify.OnParent, step))
	})
	var orphaned []verify.Program
	for _, step := range c.ofEachKind(large / 4) {
		parent := in(verify.OnParent, step)
		lateChild := in(verify.OnChild, c.Vary(step, large/4))
		if c.ranks() >= 4 {
			lateChild[0].Comm = verify.Halves
		}
		programs = append(programs, slices.Concat(parent, lateChild), slices.Concat(lateChild, parent), grouped(slices.Concat(parent, lateChild)...))
		orphaned = append(orphaned, slices.Concat(in(verify.Orphaned, lateChild...), in(verify.Orphaned|earlyChild, step)))
	}
	return append(programs, orphaned...)
}
