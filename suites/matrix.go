package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/hostmem"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

func matrixSpecs(w *World, given *settings.Settings) {
	matrices := map[int][]verify.Step{} // by the number of ranks; a rank process makes each once
	for _, kind := range verify.Kinds() {
		It(nameOf(kind)+" is right throughout the matrix", w.OnRanks(sweeping(given, func(s *sweeper) {
			ranks := s.plan.Ranks
			if matrices[ranks] == nil {
				matrices[ranks] = withinBlockLimit(s.rank, s.plan, s.plan.Matrix())
			}
			remarkOnLimits(s, kind)
			s.run(eachAlone(matrices[ranks], func(step *verify.Step) bool { return step.Kind == kind })...)
		}), Needs(kind)))
	}
	if w.Full() {
		largeSpecs(w, given)
		tuningSpecs(w, given)
	}
}

// remarkOnLimits says what the matrix of a kind cannot show on so many ranks.
func remarkOnLimits(s *sweeper, kind ccl.Kind) {
	// The sum wraps at 8 bits before it is divided, so from here on a rank's share may be less than one step of the result.
	const mostForNarrowAverages = 64
	takesThem := s.supports(ccl.Reduction{DType: ccl.Int8, Op: ccl.Avg}) || s.supports(ccl.Reduction{DType: ccl.Uint8, Op: ccl.Avg})
	if kind.Reduces() && takesThem && s.extent != denseOnGroup && s.plan.Ranks > mostForNarrowAverages {
		s.rank.NotChecked(fmt.Sprintf("in the avg of int8 or uint8 on %d ranks, a missing share may not show", s.plan.Ranks))
	}
}

// withinBlockLimit returns the plan's matrix, cut down to [hostmem.BlockLimit] for ranks that at level quick have host memory in place of a GPU's.
func withinBlockLimit(r *Rank, plan verify.Plan, matrix []verify.Step) []verify.Step {
	if plan.Full || isOnGPU(r) {
		return matrix
	}
	limit := hostmem.BlockLimit(plan.Ranks)
	for i, step := range matrix {
		if step.Blocks(plan.Ranks) > 1 {
			matrix[i].Count = min(step.Count, limit/step.DType.Size()+1) // one past the boundary
		}
	}
	return matrix
}

func isOnGPU(r *Rank) bool {
	info := r.Device().Info()
	return info.Hardware && !verdict.IsMock(info.Name)
}

// nameOf is what a spec's text calls a kind of step.
func nameOf(kind ccl.Kind) string {
	if kind == ccl.Send {
		return "send and recv"
	}
	return kind.String()
}

// eachAlone makes a program of each step to keep.
func eachAlone(steps []verify.Step, keep func(*verify.Step) bool) []verify.Program {
	var programs []verify.Program
	for i := range steps {
		if keep(&steps[i]) {
			programs = append(programs, verify.Program{steps[i]})
		}
	}
	return programs
}

// largeSpecs are serial, since each takes what memory it finds.
func largeSpecs(w *World, given *settings.Settings) {
	It("sums are right from 128 MiB to past 4 GiB", Serial, w.OnRanks(sweeping(given, func(s *sweeper) {
		for power := 27; power <= 32; power++ {
			count := (1 << power) / ccl.Float32.Size()
			if power%2 == 1 {
				count += 3 // so that every other size is ragged
			}
			s.run(verify.Program{{ID: power, Kind: ccl.AllReduce, DType: ccl.Float32, Count: count, InPlace: power >= 31}})
		}
	}), Needs(ccl.AllReduce)))

	It("every call is right past 2^31 elements", Serial, w.OnRanks(sweeping(given, func(s *sweeper) {
		s.run(ofEachKind(s.rank.Size(), 1<<31+5)...)
	})))

	It("every call is right past 4 GiB", Serial, w.OnRanks(sweeping(given, func(s *sweeper) {
		s.run(ofEachKind(s.rank.Size(), 1<<32+5)...)
	})))
}

// ofEachKind returns a call of each kind with just over so many elements in its larger buffer.
// They are bytes, and in place, to fit where anything does.
func ofEachKind(ranks, elements int) []verify.Program {
	return mapped(verify.Kinds(), func(kind ccl.Kind) verify.Program {
		step := verify.Step{ID: int(kind), Kind: kind, DType: ccl.Int8, InPlace: true, Root: ranks - 1}
		step.Count = elements/step.Blocks(ranks) + 1
		return verify.Program{step}
	})
}
