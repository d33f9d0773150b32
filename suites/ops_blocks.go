package suites

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

var int32Sum = ccl.Reduction{DType: ccl.Int32, Op: ccl.Sum}

func rootedSpecs(w *World) {
	It("a sum and a gather to a root leave their results on that rank alone", w.OnRanks(inGroups(func(r *Rank) {
		input := ownTensor(r, ccl.Int32, 2, 3)
		for root := range r.Size() {
			sum, err := ops.ReduceTo(r, input, ops.Sum, root)
			Expect(err).NotTo(HaveOccurred())
			gathered, err := ops.GatherTo(r, input, root)
			Expect(err).NotTo(HaveOccurred())
			if r.ID() == root {
				Expect(sum).To(And(HaveShape(2, 3), HaveValues(sumOfValues(r, 6))), "the sum on root %d", root)
				Expect(gathered).To(And(HaveShape(2*r.Size(), 3), HaveValues(allValues(r, 6))), "the tensor gathered on root %d", root)
			} else if sum != nil || gathered != nil {
				r.Fail("a rank that is not the root got a result, want none")
			}
		}
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 6)), unchangedInput)
	}), Needs(ccl.Reduce, ccl.Gather, int32Sum)))
}

func blockSpecs(w *World) {
	It("scatter gives each rank its block of the root's tensor", w.OnRanks(inGroups(func(r *Rank) {
		root := seededRank(r)
		Expect(ops.Scatter(r, ownBlocks(r), root)).
			To(And(HaveShape(1, blockLength), HaveValues(blockOf(r, root, r.ID()))), "this rank's block from root %d", root)
	}), Needs(ccl.Scatter, ccl.Int32)))

	It("a scattered sum gives each rank its block of the sum", w.OnRanks(func(r *Rank) {
		want := make([]int, blockLength)
		for rank := range r.Size() {
			for i, value := range blockOf(r, rank, r.ID()) {
				want[i] += value
			}
		}
		Expect(ops.ReduceScatter(r, ownBlocks(r), ops.Sum)).To(And(HaveShape(1, blockLength), HaveValues(want)), "this rank's block of the sum")
	}, Needs(ccl.ReduceScatter, int32Sum)))

	It("all-to-all gives each rank its block of every rank's tensor", w.OnRanks(inGroups(func(r *Rank) {
		want := mapped(allRanks(r.Size()), func(rank int) []int { return blockOf(r, rank, r.ID()) })
		Expect(ops.AllToAll(r, ownBlocks(r))).To(HaveValues(want), "the blocks for this rank")
	}), Needs(ccl.AllToAll, ccl.Int32)))
}

// seededRank returns a rank that is the same on all, and varies with the seed.
func seededRank(r *Rank) int { return int(uint64(r.Seed()) % uint64(r.Size())) }

const blockLength = 3

// blockOf returns the values that a rank has for another. No two pairs have the same, and their sum over the ranks fits an int32.
func blockOf(r *Rank, from, to int) []int {
	pair := (from*r.Size() + to) % (math.MaxInt32 / r.Size())
	return []int{valuesOf(r, from, 1)[0], pair, -to - 1}
}

// ownBlocks returns this rank's blocks for all ranks, one in each row.
func ownBlocks(r *Rank) *tensor.Tensor {
	return r.TensorAs(ccl.Int32, mapped(allRanks(r.Size()), func(to int) []int { return blockOf(r, r.ID(), to) }))
}
