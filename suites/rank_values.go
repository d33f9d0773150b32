package suites

import (
	"math"
	"slices"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// maxCount is the most elements that valuesOf keeps distinct from the next rank's.
const maxCount = 16

// valuesOf returns what a rank holds: whole numbers that differ by rank, position and seed.
// Each is exact in float32, and their sum over the ranks fits an int32.
func valuesOf(r *Rank, rank, count int) []int { return valuesWithin(math.MaxInt32, r, rank, count) }

// exactInFloat32 is the greatest whole number up to which float32 has all.
const exactInFloat32 = 1 << 24

// valuesWithin is [valuesOf] for a sum that must not pass the limit. In a world too large for that they start again from 1.
func valuesWithin(limit int, r *Rank, rank, count int) []int {
	// It is odd, so that ranks have the same values only if they are a multiple of it apart.
	greatest := (limit/r.Size() - 1) | 1
	first := int(uint64(r.Seed())%1000) + rank*maxCount
	values := make([]int, count)
	for i := range values {
		values[i] = 1 + (first+i)%greatest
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
func sumOfValues(r *Rank, count int) []int { return sumWithin(math.MaxInt32, r, count) }

// sumWithin is [sumOfValues] for [valuesWithin] the limit.
func sumWithin(limit int, r *Rank, count int) []int {
	totals := make([]int, count)
	for rank := range r.Size() {
		for i, value := range valuesWithin(limit, r, rank, count) {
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
