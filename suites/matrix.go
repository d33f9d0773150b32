package suites

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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

var (
	gatherAndScatter = []ccl.Kind{ccl.AllGather, ccl.ReduceScatter}
	// algorithms are NCCL's, with the collectives that each has. Forcing one on another is an error.
	algorithms = []struct {
		name      string
		kinds     []ccl.Kind
		protocols []string
	}{
		{"Ring", append(gatherAndScatter, ccl.AllReduce, ccl.Reduce, ccl.Broadcast), []string{"LL", "LL128", "Simple"}},
		{"Tree", []ccl.Kind{ccl.AllReduce}, []string{"LL", "LL128", "Simple"}},
		{"NVLS", append(gatherAndScatter, ccl.AllReduce), []string{"Simple"}},
		{"NVLSTree", []ccl.Kind{ccl.AllReduce}, []string{"Simple"}},
		{"CollNetDirect", append(gatherAndScatter, ccl.AllReduce), []string{"Simple"}},
		{"CollNetChain", []ccl.Kind{ccl.AllReduce}, []string{"Simple"}},
		{"PAT", gatherAndScatter, []string{"Simple"}},
	}
)

func tuningSpecs(w *World) {
	for _, algorithm := range algorithms {
		for _, protocol := range algorithm.protocols {
			env := []string{"NCCL_ALGO=" + algorithm.name, "NCCL_PROTO=" + protocol}
			// A switch reduces only some dtypes with some ops.
			inSwitch := strings.HasPrefix(algorithm.name, "NVLS") || strings.HasPrefix(algorithm.name, "CollNet")
			It(fmt.Sprintf("the matrix is right with %s", strings.Join(env, " ")), w.OnRanks(sweeping(w, func(s *sweeper) {
				if protocol == "LL128" {
					needNVLink(s.r)
				}
				s.plan.Full = false
				s.runIfAvailable(each(slices.DeleteFunc(s.plan.Matrix(), func(step verify.Step) bool {
					isCommon := step.Op == ccl.Sum && (step.DType == ccl.Float32 || step.DType == ccl.Float16)
					return !slices.Contains(algorithm.kinds, step.Kind) || inSwitch && step.Kind.Reduces() && !isCommon
				})))
			}), Needs(ccl.Tuning), MinRanks(2), Env(env...)))
		}
	}
}

// needNVLink keeps LL128 from paths on which NCCL itself says that forcing it may corrupt data.
func needNVLink(r *Rank) {
	hasLinks := r.Supports(ccl.HealthReadings) && len(active(r.Device().Extras().Health().Links.Value)) > 0
	if slices.Contains(fromAll(r, hasLinks), false) {
		r.Unsupported("LL128 is safe only between GPUs with NVLink")
	}
}

// runIfAvailable takes NCCL's word that the machine cannot run the algorithm that is forced on it.
func (s *sweeper) runIfAvailable(programs []verify.Program) {
	outcome, err := s.Sweep(programs...)
	if err != nil && outcome.Wrong == nil && strings.Contains(strings.ToLower(err.Error()), "no algorithm/protocol available") {
		s.r.ExpectError(err, HaveOccurred())
		Expect(s.Close()).To(Succeed())
		s.r.Unsupported("the library cannot use that algorithm here")
	}
	Expect(err).NotTo(HaveOccurred())
	s.note(outcome)
}
