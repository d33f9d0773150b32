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
	"github.com/allcheck/allcheck/internal/settings"
)

// algorithm is one of NCCL's, by its name in NCCL_ALGO.
type algorithm struct {
	name string
	// kinds are the collectives that it has. To force it on another is an error.
	kinds     []ccl.Kind
	protocols []string
	// inSwitch marks one that reduces in a switch, which takes only some dtypes with some ops.
	inSwitch bool
}

// ll128 is a protocol that NCCL's guide says may corrupt data if it is forced where NCCL would not use it.
const ll128 = "LL128"

var (
	everyProtocol = []string{"LL", ll128, "Simple"}
	onlySimple    = []string{"Simple"}

	algorithms = []algorithm{
		{name: "Ring", protocols: everyProtocol, kinds: []ccl.Kind{ccl.AllReduce, ccl.AllGather, ccl.ReduceScatter, ccl.Reduce, ccl.Broadcast}},
		{name: "Tree", protocols: everyProtocol, kinds: []ccl.Kind{ccl.AllReduce}},
		{name: "NVLS", protocols: onlySimple, inSwitch: true, kinds: []ccl.Kind{ccl.AllReduce, ccl.AllGather, ccl.ReduceScatter}},
		{name: "NVLSTree", protocols: onlySimple, inSwitch: true, kinds: []ccl.Kind{ccl.AllReduce}},
		{name: "CollNetDirect", protocols: onlySimple, inSwitch: true, kinds: []ccl.Kind{ccl.AllReduce, ccl.AllGather, ccl.ReduceScatter}},
		{name: "CollNetChain", protocols: onlySimple, inSwitch: true, kinds: []ccl.Kind{ccl.AllReduce}},
		{name: "PAT", protocols: onlySimple, kinds: []ccl.Kind{ccl.AllGather, ccl.ReduceScatter}},
	}
)

// with returns the key that [ccl.Choices.Algorithms] has for the algorithm with a protocol.
func (a algorithm) with(protocol string) string { return a.name + "/" + protocol }

// takes reports whether the algorithm can be forced on a step.
func (a algorithm) takes(step *verify.Step) bool {
	if !slices.Contains(a.kinds, step.Kind) {
		return false
	}
	if a.inSwitch && step.Kind.Reduces() {
		return step.Op == ccl.Sum && (step.DType == ccl.Float32 || step.DType == ccl.Float16)
	}
	return true
}

// tuningSpecs run the quick matrix with each algorithm and protocol forced.
func tuningSpecs(w *World, given *settings.Settings) {
	trial := ll128Trial{body: NewBody(w, usesLL128Unforced, Needs(ccl.Tuning), MinRanks(2))}
	for _, a := range algorithms {
		for _, protocol := range a.protocols {
			forced := a.with(protocol)
			env := []string{"NCCL_ALGO=" + a.name, "NCCL_PROTO=" + protocol}
			declineAsUnsafe := w.OnRanks(func(r *Rank) {
				decline(r, forced, "the library did not choose LL128 by itself, so it may be unsafe here")
			})
			force := w.OnRanks(sweeping(given, func(s *sweeper) {
				s.plan.Full = false
				s.runForced(forced, eachAlone(s.plan.Matrix(), a.takes))
			}), Needs(ccl.Tuning), MinRanks(2), Env(env...))

			It("the matrix is right with "+strings.Join(env, " "), func(ctx SpecContext) {
				if protocol == ll128 && !trial.isSafe(ctx) {
					declineAsUnsafe(ctx)
					return
				}
				force(ctx)
			})
		}
	}
}

// ll128Trial finds out, once for a world, whether LL128 may be forced. Only NCCL knows, and shows it by choosing LL128 itself.
type ll128Trial struct {
	body *Body[struct{}, bool]
	// usedByRank is nil until the body has run.
	usedByRank []bool
}

func (t *ll128Trial) isSafe(ctx SpecContext) bool {
	if t.usedByRank == nil {
		t.usedByRank = t.body.Run(ctx, struct{}{})
	}
	return slices.Contains(t.usedByRank, true)
}

// usesLL128Unforced makes all-reduces on the world of the sizes that LL128 is for, and reports whether this rank's log shows it.
func usesLL128Unforced(r *Rank, _ struct{}) bool {
	before := choicesOf(r)
	runner := newRunner(r)
	for count := 1 << 12; count <= 1<<23; count *= 2 {
		step := verify.Step{Kind: ccl.AllReduce, DType: ccl.Int32, Op: ccl.Prod, Count: count, InPlace: true}
		Expect(runner.Run(verify.Program{step})).To(Succeed())
	}
	Expect(runner.Close()).To(Succeed())
	used := algorithmsSince(r, before)
	return slices.ContainsFunc(algorithms, func(a algorithm) bool { return slices.Contains(used, a.with(ll128)) })
}

// runForced runs the programs, and counts the spec as not run unless the library's log shows that they used the algorithm.
// From 2.24 NCCL refuses one that it cannot use. Before that it takes another, and says nothing.
func (s *sweeper) runForced(forced string, programs []verify.Program) {
	if s.extent == denseOnGroup { // no algorithm is for such calls
		return
	}
	r := s.rank
	closeAndDecline := func(reason string) {
		s.close()
		decline(r, forced, reason)
	}
	before := choicesOf(r)
	outcome, err := s.runner.Sweep(programs...)
	if outcome.Wrong == nil && errors.Is(err, ccl.ErrUnsupported) {
		markAsMeant(r, err)
		closeAndDecline("the library cannot use it here")
	}
	if err != nil {
		r.Fail(err.Error())
	}
	s.record(outcome)

	usedByRank := exchange(r, "algorithms", algorithmsSince(r, before))
	used := distinct(slices.Concat(usedByRank...))
	others := filtered(used, func(name string) bool { return name != forced })
	usedOthers := fmt.Sprintf("the library used %s instead", strings.Join(others, ", "))
	switch {
	case len(used) == 0:
		closeAndDecline("the library's log does not say which algorithm it used")
	case len(others) == len(used):
		closeAndDecline(usedOthers)
	case len(others) > 0:
		r.NotRun(fmt.Sprintf("%s with %d ranks, in some calls: %s", forced, r.Size(), usedOthers))
	}
}

// decline ends the body, and counts the spec as not run.
func decline(r *Rank, forced, reason string) {
	r.Declined(fmt.Sprintf("%s with %d ranks: %s", forced, r.Size(), reason))
}

// algorithmsSince lists those that this rank has logged since its choices were as before.
func algorithmsSince(r *Rank, before ccl.Choices) []string {
	var names []string
	for name, calls := range choicesOf(r).Algorithms {
		if calls > before.Algorithms[name] {
			names = append(names, name)
		}
	}
	return names
}
