package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

func padSpecs(w *World) {
	It("pad lengthens any dimension, on either side, to the longest across ranks", w.OnRanks(func(r *Rank) {
		const fill = -7
		length := 1 + r.ID()%4
		longest := min(r.Size(), 4)
		for dim := range 3 {
			shape := []int{2, 2, 2}
			shape[dim] = length
			padded := []int{2, 2, 2}
			padded[dim] = longest
			for _, side := range []string{"back", "front"} {
				inFront := side == "front"
				want := paddedValues(valuesOf(r, r.ID(), 4*length), shape, padded, inFront, fill)
				Expect(ops.Pad(r, ownTensor(r, ccl.Float32, shape...), ops.Padding{Dim: dim, Front: inFront, Fill: fill})).
					To(And(HaveShape(padded...), HaveValues(want)), "the tensor padded at the %s of dimension %d", side, dim)
			}
		}

		r.By("padding the last dimension of a slice of tensors with zeros")
		results, err := ops.Pad(r, []*tensor.Tensor{ownTensor(r, ccl.Int64, 1, length)}, ops.Padding{Dim: -1})
		Expect(err).NotTo(HaveOccurred())
		row := make([]int, longest)
		copy(row, valuesOf(r, r.ID(), length))
		expectTensors("the padded slice", results, HaveValues([][]int{row}))
	}, Needs(ccl.AllGather, ccl.Int64)))
}

// paddedValues returns the values of a tensor of three dimensions once it has the padded shape.
// It moves each element by its index, where the op copies whole slabs.
func paddedValues(values, shape, padded []int, inFront bool, fill int) []int {
	want := slices.Repeat([]int{fill}, padded[0]*padded[1]*padded[2])
	for i, value := range values {
		index := []int{i / (shape[1] * shape[2]), i / shape[2] % shape[1], i % shape[2]}
		if inFront {
			for dim := range index {
				index[dim] += padded[dim] - shape[dim]
			}
		}
		want[(index[0]*padded[1]+index[1])*padded[2]+index[2]] = value
	}
	return want
}
