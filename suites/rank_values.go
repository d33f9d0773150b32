package suites

import (
	"slices"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// maxCount is the most elements that valuesOf keeps distinct from the next rank's.
const maxCount = 16

// valuesOf returns what a rank holds: whole numbers that differ by rank, position and seed.
// Their sum over 1,024 ranks is below 2^24, and so exact in float32.
func valuesOf(r *Rank, rank, count int) []int {
	first := 1 + int(uint64(r.Seed())%1000) + rank*maxCount
	values := make([]int, count)
	for i := range values {
		values[i] = first + i
	}
	return values
}

// allValues concatenates every rank's values, in rank order.
func allValues(r *Rank, count int) []int {
	var all []int
	for rank := range r.Size() {
		all = append(all, valuesOf(r, rank, count)...)
	}
	return all
}

// sumOfValues adds up every rank's values, element by element.
func sumOfValues(r *Rank, count int) []int {
	totals := make([]int, count)
	for rank := range r.Size() {
		for i, value := range valuesOf(r, rank, count) {
			totals[i] += value
		}
	}
	return totals
}

// ownTensor returns this rank's values as a tensor. With no shape it is a scalar.
func ownTensor(r *Rank, dtype ccl.DType, shape ...int) *tensor.Tensor {
	if len(shape) == 0 {
		return r.TensorAs(dtype, valuesOf(r, r.ID(), 1)[0])
	}
	count := 1
	for _, length := range shape {
		count *= length
	}
	return r.TensorAs(dtype, valuesOf(r, r.ID(), count), shape...)
}

// blankTensor returns an int32 output, filled with a value that no spec expects as a result.
func blankTensor(r *Rank, count int) *tensor.Tensor {
	const untouched = -1
	return r.TensorAs(ccl.Int32, slices.Repeat([]int{untouched}, count))
}
