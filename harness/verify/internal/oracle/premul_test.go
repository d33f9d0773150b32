package oracle

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
)

// productOf multiplies a rank's input by its scalar, rounding or wrapping as a library does, and reports whether that lost anything.
func productOf(d *Data, rank, index int) (product uint64, isExact bool) {
	input := d.Input(rank, index)
	scalar := load(d.Scalar(rank), d.format.Size())
	if !d.format.isFloat() {
		return input * scalar & d.format.mask(), true
	}
	e := ieeeOf(d.format)
	product = e.combine(ccl.Prod, input, scalar)
	whole := new(big.Float).SetPrec(200).Mul(big.NewFloat(e.decode(input)), big.NewFloat(e.decode(scalar)))
	return product, whole.Cmp(big.NewFloat(e.decode(product))) == 0
}

func TestAPreMulSumHasOneResultInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, dtype := range ccl.DTypes() {
		for _, ranks := range []int{1, 2, 3, 8, 100} {
			d := NewPreMulSum(dtype, ranks, random.Uint64(), random.Uint64())
			for index := range 2000 / (ranks + 10) {
				products := make([]uint64, ranks)
				for rank := range products {
					var isExact bool
					products[rank], isExact = productOf(d, rank, index)
					if !isExact {
						t.Fatalf("%s on %d ranks: the product of rank %d at %d rounds", dtype, ranks, rank, index)
					}
				}
				var got uint64
				if dtype.IsFloat() {
					got = ieeeOf(d.format).reduce(d, products, random)
				} else {
					got = reduceWithMathBig(d, products)
				}
				if want := d.Expected(index); want != exactly(got) {
					t.Fatalf("%s on %d ranks: element %d is %#x, and the oracle wants %#x", dtype, ranks, index, got, want)
				}
			}
		}
	}
}

func TestAScalarThatIsIgnoredChangesTheProduct(t *testing.T) {
	const ranks, elements = 4, 64
	for _, dtype := range ccl.DTypes() {
		for seed := range uint64(20) {
			d := NewPreMulSum(dtype, ranks, seed, ^seed)
			for rank := range ranks {
				changes := false
				for index := range elements {
					product, _ := productOf(d, rank, index)
					changes = changes || product != d.Input(rank, index)
				}
				if !changes {
					t.Errorf("%s with seed %d: the scalar of rank %d changes none of its inputs", dtype, seed, rank)
				}
			}
		}
	}
}
