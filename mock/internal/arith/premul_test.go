package arith_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock/internal/arith"
)

func encoded(t *testing.T, dtype ccl.DType, values ...float64) []byte {
	data, err := tensor.Encode(dtype, values)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return data
}

// The length ends inside a chunk, the result is in place, and the scalars are the inputs' own first elements.
func TestAPreMulSumScalesEachRankByItsOwnScalar(t *testing.T) {
	const repeats = 6007
	for _, dtype := range ccl.DTypes() {
		var inputs, scalars [][]byte
		for _, pattern := range [][]float64{{1, 4, 0}, {2, 1, 0}, {3, 0, 1}} {
			input := encoded(t, dtype, slices.Repeat(pattern, repeats)...)
			inputs = append(inputs, input)
			scalars = append(scalars, input[:dtype.Size()])
		}
		arith.PreMulSum(dtype, scalars[:2], inputs[:2], inputs[:2])
		arith.PreMulSum(dtype, [][]byte{encoded(t, dtype, 2)}, inputs[2:], inputs[2:])
		for i, want := range [][]float64{{5, 6, 0}, {5, 6, 0}, {6, 0, 2}} {
			NewWithT(t).Expect(slices.Equal(inputs[i], encoded(t, dtype, slices.Repeat(want, repeats)...))).To(BeTrue(), "%s, buffer %d", dtype, i)
		}
	}
}

func TestAPreMulSumRoundsOrWrapsEachProduct(t *testing.T) {
	for _, tc := range []struct {
		dtype                     ccl.DType
		scalar, input, plus, want float64
	}{
		{dtype: ccl.Uint8, scalar: 16, input: 17, plus: 1, want: 17},
		{dtype: ccl.Int32, scalar: -3, input: 5, plus: 1, want: -14},
		{dtype: ccl.BFloat16, scalar: 7, input: 37, plus: -256, want: 4},
		{dtype: ccl.Float8E4M3, scalar: 2, input: 448, plus: -448, want: 0},
	} {
		output := make([]byte, tc.dtype.Size())
		scalars := [][]byte{encoded(t, tc.dtype, tc.scalar), encoded(t, tc.dtype, 1)}
		arith.PreMulSum(tc.dtype, scalars, [][]byte{encoded(t, tc.dtype, tc.input), encoded(t, tc.dtype, tc.plus)}, [][]byte{output})
		NewWithT(t).Expect(output).To(Equal(encoded(t, tc.dtype, tc.want)), "%s", tc.dtype)
	}
}
