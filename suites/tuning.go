package suites

import (
	"errors"
	"fmt"
	"maps"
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
	for _, a := range algorithms {
		for _, protocol := range a.protocols {
			env := []string{"NCCL_ALGO=" + a.name, "NCCL_PROTO=" + protocol}
			It(fmt.Sprintf("the matrix is right with %s", strings.Join(env, " ")), w.OnRanks(sweeping(w, func(s *sweeper) {
				if protocol == "LL128" {
					needNVLink(s.r)
				}
				s.plan.Full = false
				steps := slices.DeleteFunc(s.plan.Matrix(), func(step verify.Step) bool { return !a.takes(step) })
				s.runForced(a.name+"/"+protocol, steps)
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

	own := algorithmCalls(s.r)
	maps.DeleteFunc(own, func(name string, calls int) bool { return calls == before[name] })
	used := slices.Concat(fromAllAs(s.r, "algorithms", slices.Collect(maps.Keys(own)))...)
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
