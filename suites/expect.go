package suites

import (
	"maps"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/judge"
)

// A spec asserts in three ways, since an operator must be able to read its failure: that an error is nil, that a function of
// package judge succeeds, or with one of the harness's matchers for tensors and a note of which tensor that is.
// Gomega's own matchers, such as Equal and HaveLen, print Go values, and are not used.

// expectSame fails the spec unless got is want. what is a singular noun, such as "the group's size".
func expectSame[T comparable](what string, got, want T) {
	ExpectWithOffset(1, judge.Same(what, got, want)).To(Succeed())
}

// expectTensors fails the spec unless a list has one tensor for each matcher, and each matches. what names the list.
func expectTensors(what string, got []*tensor.Tensor, want ...OmegaMatcher) {
	ExpectWithOffset(1, judge.Same("the number of tensors in "+what, len(got), len(want))).To(Succeed())
	for i, matcher := range want {
		ExpectWithOffset(1, got[i]).To(matcher, "tensor %d of %s", i, what)
	}
}

// expectKeys fails the spec unless a map has just those keys, which are given in alphabetical order. what names the map.
func expectKeys[V any](what string, got map[string]V, want ...string) {
	ExpectWithOffset(1, judge.SameList("the keys of "+what, slices.Sorted(maps.Keys(got)), want)).To(Succeed())
}

// expectWorking checks a communicator of all ranks with one all-reduce. which names it, as in "the second communicator".
func expectWorking(r *Rank, which string, comm ccl.Comm) {
	operand := ownTensor(r, ccl.Int32, 3)
	ExpectWithOffset(1, run(r, sumInPlace(comm, operand))).To(Succeed(), "an all-reduce on %s", which)
	ExpectWithOffset(1, operand).To(HaveValues(sumOfValues(r, 3)), "the result of an all-reduce on %s", which)
}

// expectMembers checks that a communicator joins exactly those ranks of the world, in that order, and knows this rank's place.
func expectMembers(r *Rank, which string, comm ccl.Comm, members []int) {
	ExpectWithOffset(1, judge.Place(comm, slices.Index(members, r.ID()), len(members))).To(Succeed(), which)
	gathered, err := worldRanksOf(r, comm)
	ExpectWithOffset(1, err).NotTo(HaveOccurred(), "an all-gather on %s", which)
	ExpectWithOffset(1, gathered).To(HaveValues(members), "the world's ranks, as gathered on %s", which)
}

// markAsMeant keeps an error that the spec has provoked, and has judged, from failing the body when that ends.
func markAsMeant(r *Rank, err error) { r.ExpectError(err, err) }

// unchangedInput is the note on a check that an op has left its input alone.
const unchangedInput = "the input, which should not have changed"
