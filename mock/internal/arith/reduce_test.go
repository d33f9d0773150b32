package arith_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math"
	"math/big"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock/internal/arith"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed on the command line still wins
	os.Exit(m.Run())
}

func TestIntegersAgreeWithMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dtype := rapid.SampledFrom(ccl.DTypes()[:ccl.Float16]).Draw(t, "dtype")
		op := rapid.SampledFrom(ccl.Ops()).Draw(t, "op")
		words := rapid.SliceOfN(rapid.Uint64(), 1, 300).Draw(t, "inputs")

		var inputs [][]byte
		var values []*big.Int
		sum, product := big.NewInt(0), big.NewInt(1)
		for _, word := range words {
			value := wrapped(dtype, new(big.Int).SetUint64(word))
			inputs = append(inputs, binary.LittleEndian.AppendUint64(nil, word)[:dtype.Size()])
			values = append(values, value)
			sum = wrapped(dtype, sum.Add(sum, value))
			product = wrapped(dtype, product.Mul(product, value))
		}
		want := map[ccl.Op]*big.Int{
			ccl.Sum:  sum,
			ccl.Prod: product,
			ccl.Max:  slices.MaxFunc(values, (*big.Int).Cmp),
			ccl.Min:  slices.MinFunc(values, (*big.Int).Cmp),
			ccl.Avg:  new(big.Int).Quo(sum, big.NewInt(int64(len(words)))),
		}[op]

		var output [8]byte
		arith.Reduce(dtype, op, inputs, [][]byte{output[:dtype.Size()]})
		got := wrapped(dtype, new(big.Int).SetUint64(binary.LittleEndian.Uint64(output[:])))
		if got.Cmp(want) != 0 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// wrapped brings the number into the dtype's range, and returns it.
func wrapped(dtype ccl.DType, n *big.Int) *big.Int {
	width := 8 * dtype.Size()
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(width))
	isSigned := dtype == ccl.Int8 || dtype == ccl.Int32 || dtype == ccl.Int64
	n.Mod(n, modulus)
	if isSigned && n.Bit(width-1) == 1 {
		n.Sub(n, modulus)
	}
	return n
}

func TestAnIntegerAverageRoundsTowardZero(t *testing.T) {
	for _, dtype := range []ccl.DType{ccl.Int8, ccl.Int32, ccl.Int64} {
		for ranks := 1; ranks <= 8; ranks++ {
			sums, averages := []int{-128, -9, -8, -1, 0, 7, 8, 127}, []int{}
			for _, sum := range sums {
				averages = append(averages, sum/ranks)
			}
			got, _ := tensor.Encode(dtype, sums)
			want, _ := tensor.Encode(dtype, averages)
			zeros := slices.Repeat([][]byte{make([]byte, len(got))}, ranks-1)
			arith.Reduce(dtype, ccl.Avg, append(zeros, got), [][]byte{got})
			NewWithT(t).Expect(got).To(And(Not(BeEmpty()), Equal(want)), "%s on %d ranks", dtype, ranks)
		}
	}
}

func TestALargeReductionReachesEveryElement(t *testing.T) {
	const size = 2<<20 + 3
	ones, twos := bytes.Repeat([]byte{1}, size), bytes.Repeat([]byte{2}, size)
	arith.Reduce(ccl.Uint8, ccl.Sum, [][]byte{ones, twos}, [][]byte{ones})
	NewWithT(t).Expect(bytes.Count(ones, []byte{3})).To(Equal(size))
}

func TestFloatsFollowNCCL(t *testing.T) {
	third := float32(1.0 / 3)
	cases := map[string]struct {
		dtype  ccl.DType
		op     ccl.Op
		inputs []float64
		want   float64
	}{
		"float16 rounds at each step":  {dtype: ccl.Float16, op: ccl.Sum, inputs: []float64{2048, 1, 1}, want: 2048},
		"bfloat16 rounds at each step": {dtype: ccl.BFloat16, op: ccl.Sum, inputs: []float64{256, 1, 1}, want: 256},
		"fp8 saturates":                {dtype: ccl.Float8E4M3, op: ccl.Sum, inputs: []float64{448, 18}, want: 448},
		"float16 overflows":            {dtype: ccl.Float16, op: ccl.Prod, inputs: []float64{300, 300}, want: math.Inf(1)},
		"avg scales before it sums":    {dtype: ccl.Float16, op: ccl.Avg, inputs: []float64{60000, 60000}, want: 60000},
		"avg rounds 1/n":               {dtype: ccl.Float32, op: ccl.Avg, inputs: []float64{5, 0, 0}, want: float64(5 * third)},
		"max drops a first NaN":        {dtype: ccl.Float32, op: ccl.Max, inputs: []float64{math.NaN(), -1, -2}, want: -1},
		"min drops a later NaN":        {dtype: ccl.Float8E5M2, op: ccl.Min, inputs: []float64{2, math.NaN()}, want: 2},
		"one rank":                     {dtype: ccl.BFloat16, op: ccl.Avg, inputs: []float64{7}, want: 7},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			// The length ends inside a chunk, and the result is in place.
			buffer := func(value float64) []byte {
				data, _ := tensor.Encode(tc.dtype, slices.Repeat([]float64{value}, 20_011))
				return data
			}
			var inputs [][]byte
			for _, value := range tc.inputs {
				inputs = append(inputs, buffer(value))
			}
			arith.Reduce(tc.dtype, tc.op, inputs, inputs)
			for _, output := range inputs {
				NewWithT(t).Expect(slices.Equal(output, buffer(tc.want))).To(BeTrue(), "got %x..., want %x...", output[:8], buffer(tc.want)[:8])
			}
		})
	}
}

func BenchmarkReduce(b *testing.B) {
	const size, ranks = 256 << 10, 4
	for _, dtype := range ccl.DTypes() {
		for _, op := range ccl.Ops() {
			b.Run(dtype.String()+"/"+op.String(), func(b *testing.B) {
				inputs := slices.Repeat([][]byte{bytes.Repeat([]byte{0x3c}, size)}, ranks)
				outputs := [][]byte{make([]byte, size)}
				b.SetBytes(size * ranks)
				for b.Loop() {
					arith.Reduce(dtype, op, inputs, outputs)
				}
			})
		}
	}
}
