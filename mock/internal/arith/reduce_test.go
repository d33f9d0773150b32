package arith_test

import (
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
		modulus, isSigned := new(big.Int).Lsh(big.NewInt(1), uint(8*dtype.Size())), dtype%2 == 0
		wrap := func(n *big.Int) *big.Int {
			if n.Mod(n, modulus); isSigned && n.Bit(8*dtype.Size()-1) == 1 {
				n.Sub(n, modulus)
			}
			return n
		}
		var inputs [][]byte
		var values []*big.Int
		sum, product := big.NewInt(0), big.NewInt(1)
		for _, word := range words {
			value := wrap(new(big.Int).SetUint64(word))
			inputs, values = append(inputs, binary.LittleEndian.AppendUint64(nil, word)[:dtype.Size()]), append(values, value)
			sum, product = wrap(sum.Add(sum, value)), wrap(product.Mul(product, value))
		}
		want := map[ccl.Op]*big.Int{
			ccl.Sum: sum, ccl.Prod: product, ccl.Avg: new(big.Int).Quo(sum, big.NewInt(int64(len(words)))),
			ccl.Max: slices.MaxFunc(values, (*big.Int).Cmp), ccl.Min: slices.MinFunc(values, (*big.Int).Cmp),
		}[op]
		var got [8]byte
		arith.Reduce(dtype, op, inputs, [][]byte{got[:dtype.Size()]})
		if got := wrap(new(big.Int).SetUint64(binary.LittleEndian.Uint64(got[:]))); got.Cmp(want) != 0 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestFloatsFollowNCCL(t *testing.T) {
	third := float32(1.0 / 3)
	cases := map[string]struct {
		dtype  ccl.DType
		op     ccl.Op
		inputs []float64
		want   float64
	}{
		"float16 rounds at each step":  {ccl.Float16, ccl.Sum, []float64{2048, 1, 1}, 2048},
		"bfloat16 rounds at each step": {ccl.BFloat16, ccl.Sum, []float64{256, 1, 1}, 256},
		"fp8 saturates":                {ccl.Float8E4M3, ccl.Sum, []float64{448, 18}, 448},
		"float16 overflows":            {ccl.Float16, ccl.Prod, []float64{300, 300}, math.Inf(1)},
		"avg scales before it sums":    {ccl.Float16, ccl.Avg, []float64{60000, 60000}, 60000},
		"avg rounds 1/n":               {ccl.Float32, ccl.Avg, []float64{5, 0, 0}, float64(5 * third)},
		"max drops a first NaN":        {ccl.Float32, ccl.Max, []float64{math.NaN(), -1, -2}, -1},
		"min drops a later NaN":        {ccl.Float8E5M2, ccl.Min, []float64{2, math.NaN()}, 2},
		"one rank":                     {ccl.BFloat16, ccl.Avg, []float64{7}, 7},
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
