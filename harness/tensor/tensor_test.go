package tensor_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed on the command line still wins
	os.Exit(m.Run())
}

func withScope(t *testing.T, use func(*tensor.Scope)) {
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		use(r.Tensors())
		return nil
	})).To(Succeed())
}

func TestATransposeReadsEachElementAtItsSwappedIndex(t *testing.T) {
	withScope(t, func(scope *tensor.Scope) {
		rapid.Check(t, func(t *rapid.T) {
			g := NewWithT(t)
			shape := rapid.SliceOfN(rapid.IntRange(0, 2), 3, 3).Draw(t, "shape")
			dtype := rapid.SampledFrom(ccl.DTypes()).Draw(t, "dtype")
			values := make([]int, shape[0]*shape[1]*shape[2])
			want := []int{}
			for i := range values {
				values[i] = i // at most 7, which every dtype holds
			}
			for k := range shape[2] {
				for j := range shape[1] {
					for i := range shape[0] {
						want = append(want, (i*shape[1]+j)*shape[2]+k)
					}
				}
			}
			made, err := scope.As(dtype, values, shape...)
			g.Expect(err).NotTo(HaveOccurred())
			copied, err := made.Transpose(0, 2).Contiguous()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(copied.IsContiguous()).To(BeTrue())
			g.Expect(tensor.Values[int](copied)).To(Equal(want))
		})
	})
}

func TestGoValuesKeepTheirTypeAndShape(t *testing.T) {
	g := NewWithT(t)
	withScope(t, func(scope *tensor.Scope) {
		for want, values := range map[string]any{
			"float32[]": float32(1), "int64[2 1]": [][]int{{1}, {2}}, "uint8[2]": [2]byte{}, "float64[0 0]": [][]float64{},
		} {
			g.Expect(scope.Of(values)).To(HaveField("String()", want))
		}
		extremes, err := scope.Of([]int64{math.MinInt64, math.MaxInt64})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(tensor.Values[int64](extremes)).To(Equal([]int64{math.MinInt64, math.MaxInt64}))
		g.Expect(tensor.Encode(ccl.Int8, []float64{-1.9, 1.9, 257})).To(Equal([]byte{0xff, 1, 1}))
	})
}

func TestBadValuesAreRefused(t *testing.T) {
	var failures []string
	refused := func(_ *tensor.Tensor, err error) { failures = append(failures, fmt.Sprint(err)) }
	withScope(t, func(scope *tensor.Scope) {
		refused(scope.Of([][]int{{1, 2}, {3}}))
		refused(scope.Of([]string{"1"}))
		refused(scope.Of(nil))
		refused(scope.Of([]int{1, 2, 3}, 2, 2))
		refused(scope.Empty(ccl.Int32, -1))
		refused(scope.Empty(ccl.Int32, 1<<40, 1<<40))
		refused(scope.Empty(99))
		refused(scope.Full(ccl.Int32, []int{1, 2}, 4))
	})
	golden.Failure(t, "bad-values", strings.Join(failures, "\n"))
}

func TestAComparisonLocatesWhatDiffers(t *testing.T) {
	var same, different []error
	withScope(t, func(scope *tensor.Scope) {
		values := [][]float32{{1, 2, 3}, {4, 5, 6}}
		grid, _ := scope.Of(values)
		integers, _ := scope.As(ccl.Int32, values)
		empty, _ := scope.Empty(ccl.Int32, 0)
		same = []error{
			tensor.Compare(grid, values),
			tensor.Compare(grid, []int{1, 2, 3, 4, 5, 6}),
			tensor.CompareWithin(grid, []float64{1, 2, 3, 4, 5, 6.5}, 0.5, 0),
		}
		different = []error{
			tensor.Compare(grid, []int{1, 2, 3, 4, 0, 6}),
			tensor.Compare(grid, 1),
			tensor.Compare(grid, []int{1, 2, 3}),
			tensor.Compare(grid, [][]int{{1, 2}, {3, 4}, {5, 6}}),
			tensor.Compare(grid, integers),
			tensor.Compare(empty, 1),
			tensor.CompareWithin(grid, []float64{1, 2, 3, 4, math.Inf(1), 6.5}, 0.25, 0.01),
		}
	})
	NewWithT(t).Expect(same).To(HaveEach(Succeed()))
	NewWithT(t).Expect(different).To(HaveEach(MatchError(tensor.ErrDiffers)))
	golden.Failure(t, "comparisons", errors.Join(different...).Error())
}
