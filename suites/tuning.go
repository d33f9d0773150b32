package suites

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

// algorithm is one of NCCL's, with the collectives that it has. Forcing it on another is an error.
type algorithm struct {
	name      string
	kinds     []ccl.Kind
	protocols []string
}

var (
	gatherAndScatter = []ccl.Kind{ccl.AllGather, ccl.ReduceScatter}
	algorithms       = []algorithm{
		{"Ring", append(gatherAndScatter, ccl.AllReduce, ccl.Reduce, ccl.Broadcast), []string{"LL", "LL128", "Simple"}},
		{"Tree", []ccl.Kind{ccl.AllReduce}, []string{"LL", "LL128", "Simple"}},
		{"NVLS", append(gatherAndScatter, ccl.AllReduce), []string{"Simple"}},
		{"NVLSTree", []ccl.Kind{ccl.AllReduce}, []string{"Simple"}},
		{"CollNetDirect", append(gatherAndScatter, ccl.AllReduce), []string{"Simple"}},
		{"CollNetChain", []ccl.Kind{ccl.AllReduce}, []string{"Simple"}},
		{"PAT", gatherAndScatter, []string{"Simple"}},
	}
)

func (a algorithm) takes(step verify.Step) bool {
	// A switch reduces only some dtypes with some ops.
	inSwitch := strings.HasPrefix(a.name, "NVLS") || strings.HasPrefix(a.name, "CollNet")
	isCommon := step.Op == ccl.Sum && (step.DType == ccl.Float32 || step.DType == ccl.Float16)
	return slices.Contains(a.kinds, step.Kind) && (!inSwitch || !step.Kind.Reduces() || isCommon)
}

func tuningSpecs(w *World) {
	// NCCL's guide says that forcing LL128 where NCCL would not use it may corrupt data, and only NCCL knows where that is.
	trial := NewBody(w, usesLL128Unforced, Needs(ccl.Tuning), MinRanks(2))
	var usesLL128 []bool
	for _, a := range algorithms {
		for _, protocol := range a.protocols {
			env, forced := []string{"NCCL_ALGO=" + a.name, "NCCL_PROTO=" + protocol}, a.name+"/"+protocol
			decline := w.OnRanks(func(r *Rank) {
				r.Declined(fmt.Sprintf("%s with %d ranks: the library did not choose LL128 by itself, so it may be unsafe here", forced, r.Size()))
			})
			force := w.OnRanks(sweeping(w, func(s *sweeper) {
				s.plan.Full = false
				s.runForced(forced, slices.DeleteFunc(s.plan.Matrix(), func(step verify.Step) bool { return !a.takes(step) }))
			}), Needs(ccl.Tuning), MinRanks(2), Env(env...))
			It(fmt.Sprintf("the matrix is right with %s", strings.Join(env, " ")), func(ctx SpecContext) {
				if protocol == "LL128" && usesLL128 == nil {
					usesLL128 = trial.Run(ctx, struct{}{})
				}
				if protocol == "LL128" && !slices.Contains(usesLL128, true) {
					decline(ctx)
				}
				force(ctx)
			})
		}
	}
}

// usesLL128Unforced makes all-reduces on the world of the sizes that LL128 is for, and reports whether this rank's log shows it.
func usesLL128Unforced(r *Rank, _ struct{}) bool {
	before, runner := algorithmCalls(r), newRunner(r)
	for count := 1 << 12; count <= 1<<23; count *= 2 {
		if err := runner.Run(verify.Program{{Kind: ccl.AllReduce, DType: ccl.Int32, Op: ccl.Prod, Count: count, InPlace: true}}); err != nil {
			r.Fail(err.Error())
		}
	}
	Expect(runner.Close()).To(Succeed())
	return slices.ContainsFunc(algorithmsSince(r, before), func(name string) bool { return strings.HasSuffix(name, "/LL128") })
}

// runForced runs the steps, and counts the spec as not run unless the library's log shows that they used the algorithm.
// From 2.24 NCCL refuses one that it cannot use. Before that it takes another, and says nothing.
func (s *sweeper) runForced(forced string, steps []verify.Step) {
	before := algorithmCalls(s.r)
	outcome, err := s.Sweep(each(steps)...)
	if outcome.Wrong == nil && errors.Is(err, ccl.ErrUnsupported) {
		s.r.ExpectError(err, ccl.ErrUnsupported)
		s.decline(forced, "the library cannot use it here")
	}
	if err != nil {
		s.r.Fail(err.Error())
	}
	s.note(outcome)

	used := slices.Concat(fromAll(s.r, algorithmsSince(s.r, before))...)
	used = slices.Compact(slices.Sorted(slices.Values(used)))
	others := slices.DeleteFunc(slices.Clone(used), func(name string) bool { return name == forced })
	switch {
	case len(used) == 0:
		s.decline(forced, "the library's log does not say which algorithm it used")
	case len(others) == len(used):
		s.decline(forced, "the library used "+strings.Join(others, ", ")+" instead")
	case len(others) > 0:
		s.r.NotRun(fmt.Sprintf("%s with %d ranks, in some calls: the library used %s instead", forced, s.r.Size(), strings.Join(others, ", ")))
	}
}

func (s *sweeper) decline(forced, reason string) {
	Expect(s.Close()).To(Succeed())
	s.r.Declined(fmt.Sprintf("%s with %d ranks: %s", forced, s.r.Size(), reason))
}

func algorithmCalls(r *Rank) map[string]int {
	if choices := r.Device().Extras().Choices; choices != nil {
		return choices().Algorithms
	}
	return nil
}

// algorithmsSince lists those that this rank has logged since algorithmCalls gave before.
func algorithmsSince(r *Rank, before map[string]int) (names []string) {
	for name, calls := range algorithmCalls(r) {
		if calls > before[name] {
			names = append(names, name)
		}
	}
	return names
}
