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
		length, longest := 1+r.ID()%4, min(r.Size(), 4)
		for dim := range 3 {
			for _, front := range []bool{false, true} {
				shape, padded := []int{2, 2, 2}, []int{2, 2, 2}
				shape[dim], padded[dim] = length, longest
				want := paddedValues(valuesOf(r, r.ID(), 4*length), shape, padded, front, -7)
				Expect(ops.Pad(r, own(r, ccl.Float32, shape...), ops.Padding{Dim: dim, Front: front, Fill: -7})).
					To(And(HaveShape(padded...), HaveValues(want)), "dimension %d, in front: %t", dim, front)
			}
		}

		r.By("padding the last dimension of a slice of tensors with zeros")
		Expect(ops.Pad(r, []*tensor.Tensor{own(r, ccl.Int64, 1, length)}, ops.Padding{Dim: -1})).
			To(HaveExactElements(HaveValues([][]int{append(valuesOf(r, r.ID(), length), make([]int, longest-length)...)})))
	}, Needs(ccl.AllGather, ccl.Int64)))
}

// paddedValues moves each element by its index, where the op copies whole slabs.
func paddedValues(values, shape, padded []int, front bool, fill int) []int {
	want := slices.Repeat([]int{fill}, padded[0]*padded[1]*padded[2])
	for i, value := range values {
		index := []int{i / (shape[1] * shape[2]), i / shape[2] % shape[1], i % shape[2]}
		for dim := range index {
			if front {
				index[dim] += padded[dim] - shape[dim]
			}
		}
		want[(index[0]*padded[1]+index[1])*padded[2]+index[2]] = value
	}
	return want
}
