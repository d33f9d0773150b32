package harness_test

import (
	"math"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

func TestTensorMatchers(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		of := func(dtype ccl.DType, values any) *tensor.Tensor {
			made, err := r.Tensors().As(dtype, values)
			g.Expect(err).NotTo(HaveOccurred())
			return made
		}
		grid := of(ccl.Float32, [][]float64{{1, 2}, {3, 4}})
		cases := []struct {
			actual     *tensor.Tensor
			right, bad types.GomegaMatcher
			message    string
		}{
			{grid, harness.HaveValues([]int{1, 2, 3, 4}), harness.HaveValues([]int{1, 2, 3, 5}), "1 of 4 elements wrong: [1 1] got 4, want 5"},
			{grid, harness.HaveValues([][]int{{1, 2}, {3, 4}}), harness.HaveValues([][]int{{1, 2, 3, 4}}), "want shape [1 4]"},
			{grid, harness.HaveValues(grid), harness.HaveValues(of(ccl.Int32, grid)), "want dtype int32"},
			{grid, harness.HaveShape(2, 2), harness.HaveValues([]int{1, 2}), "4 elements, want 2"},
			{grid, harness.HaveShape(2, 2), harness.HaveShape(4), "the shape is [2 2], want [4]"},
			{grid, harness.HaveDType(ccl.Float32), harness.HaveDType(ccl.Float16), "the dtype is float32, want float16"},
			{grid, harness.BeOn(0), harness.BeOn(ccl.Host), "the location is gpu:0, want cpu"},
			{grid, harness.BeCloseTo(2.5, 1.5), harness.BeCloseTo(2.5, 1.4), "2 of 4 elements wrong"},
			{of(ccl.Float32, 100), harness.BeCloseTo(100.0001), harness.BeCloseTo(100.01), "got 100, want 100.01"},
			{of(ccl.Float16, 0.1), harness.HaveValues(0.1), harness.HaveValues(0.1001), "want 0.1001"},
			{of(ccl.Float8E4M3, 448), harness.HaveValues(448), harness.HaveValues(1000), "got 448, want 1000"},
			{of(ccl.Float32, math.NaN()), harness.HaveValues(math.NaN()), harness.BeCloseTo(0, math.MaxFloat64), "got NaN"},
			{of(ccl.Float32, 1), harness.HaveValues(1), harness.BeCloseTo(math.Inf(1)), "want +Inf"},
			{of(ccl.Int64, 1<<62+1), harness.BeCloseTo(1<<62 + 1), harness.BeCloseTo(1 << 62), "got 4611686018427387905"},
			{of(ccl.Uint64, -1), harness.HaveValues(uint64(math.MaxUint64)), harness.HaveValues(-1), "want -1"},
			{of(ccl.Int32, 1), harness.HaveValues(1.0), harness.HaveValues(1.5), "want 1.5"},
			{of(ccl.Int32, []int{}), harness.HaveValues([]int{}), harness.HaveValues(7), "no elements to compare"},
		}
		for _, tc := range cases {
			g.Expect(tc.actual).To(tc.right)
			g.Expect(tc.actual).NotTo(tc.bad)
			g.Expect(tc.bad.FailureMessage(tc.actual)).To(ContainSubstring(tc.message))
		}
		g.Expect(harness.HaveValues(1).Match([]int{1})).Error().To(MatchError(ContainSubstring("want a *tensor.Tensor")))
		g.Expect(harness.HaveValues("one").Match(grid)).Error().To(MatchError(ContainSubstring("want numbers")))
		return nil
	})).To(Succeed())
}
