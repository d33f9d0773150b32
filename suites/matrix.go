package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

func matrixSpecs(w *World) {
	var matrix []verify.Step // a rank process makes it once
	for _, kind := range verify.Kinds() {
		It(nameOf(kind)+" is right throughout the matrix", w.OnRanks(sweeping(w, func(s *sweeper) {
			if matrix == nil {
				matrix = s.plan.Matrix()
			}
			s.run(each(slices.DeleteFunc(slices.Clone(matrix), func(step verify.Step) bool { return step.Kind != kind }))...)
		}), Needs(kind)))
	}
	if w.Full() {
		largeSpecs(w)
		tuningSpecs(w)
	}
}

// largeSpecs are serial, since each takes what memory it finds.
func largeSpecs(w *World) {
	It("sums are right from 128 MiB to past 4 GiB", Serial, w.OnRanks(sweeping(w, func(s *sweeper) {
		for power := 27; power <= 32; power++ {
			step := verify.Step{ID: power, Kind: ccl.AllReduce, DType: ccl.Float32, Count: 1<<power/4 + power%2*3, InPlace: power >= 31}
			s.run(verify.Program{step})
		}
	}), Needs(ccl.AllReduce)))

	It("every call is right past 2^31 elements", Serial, w.OnRanks(sweeping(w, func(s *sweeper) { s.run(ofEachKind(s, 1<<31+5)...) })))

	It("every call is right past 4 GiB", Serial, w.OnRanks(sweeping(w, func(s *sweeper) { s.run(ofEachKind(s, 1<<32+5)...) })))
}

// ofEachKind has so many elements in the larger buffer. They are bytes, and in place, to fit where anything does.
func ofEachKind(s *sweeper, elements int) []verify.Program {
	return each(mapped(verify.Kinds(), func(kind ccl.Kind) verify.Step {
		step := verify.Step{ID: int(kind), Kind: kind, DType: ccl.Int8, InPlace: true, Root: s.r.Size() - 1}
		step.Count = elements/step.Blocks(s.r.Size()) + 1
		return step
	}))
}
