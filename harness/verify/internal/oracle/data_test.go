package oracle

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed on the command line still wins
	// Nothing here is concurrent, so the race detector gets the default few checks.
	if !testenv.Race {
		_ = flag.Set("rapid.checks", "1500")
	}
	os.Exit(m.Run())
}

var (
	integers   = ccl.DTypes()[:ccl.Float16]
	floats     = ccl.DTypes()[ccl.Float16:]
	worldSizes = rapid.OneOf(rapid.IntRange(1, 9), rapid.IntRange(1, 300), rapid.SampledFrom([]int{2, 3, 4, 64, 1024, 4095, 4096}))
	indices    = rapid.IntRange(0, 1<<34)
)

func drawData(t *rapid.T, dtypes []ccl.DType, values ...Values) *Data {
	d, err := New(
		rapid.SampledFrom(dtypes).Draw(t, "dtype"),
		rapid.SampledFrom(ccl.Ops()).Draw(t, "op"),
		rapid.SampledFrom(values).Draw(t, "values"),
		worldSizes.Draw(t, "ranks"),
		Mix(rapid.Uint64().Draw(t, "seed"), 0),
	)
	if err != nil {
		t.Skip(err)
	}
	return d
}

func inputsAt(d *Data, index int) []uint64 {
	inputs := make([]uint64, d.ranks)
	for rank := range inputs {
		inputs[rank] = d.Input(rank, index)
	}
	return inputs
}

func TestIntegerResultsAgreeWithMathBig(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, integers, Exact, Extreme)
		index := indices.Draw(t, "index")
		want := reduceWithMathBig(d, inputsAt(d, index))
		if got := d.Expected(index); got != exactly(want) {
			t.Fatalf("the oracle gives %#x, and math/big %#x", got, want)
		}
	})
}

func TestThePlainLoopAgreesWithTheClosedForm(t *testing.T) {
	const ranks, count = 3, 40
	for _, dtype := range integers {
		for _, op := range ccl.Ops() {
			d, err := New(dtype, op, Exact, ranks, 1)
			if err != nil {
				t.Fatal(err)
			}
			var inputs [][]byte
			for rank := range ranks {
				inputs = append(inputs, rendered(d.Inputs(rank, 0, count), count))
			}
			if !slices.Equal(rendered(ReduceIntegers(dtype, op, inputs), count), rendered(d.Results(0, count), count)) {
				t.Errorf("they differ for the %s of %s", op, dtype)
			}
		}
	}
}

func TestFloatResultsHoldInAnyOrderOfReduction(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, floats, AllValues()...)
		first := indices.Draw(t, "index")
		random := rand.New(rand.NewPCG(d.seed, 0))
		for index := first; index <= first+200/d.ranks; index++ {
			inputs := inputsAt(d, index)
			got := ieeeOf(d.format).reduce(d, inputs, random)
			if want := d.Expected(index); !d.format.Holds(want, got) {
				t.Fatalf("[%d] of inputs %x: got %#x, want %#x", index, inputs, got, want)
			}
		}
	})
}

func TestOnlyAnAvgOfExactValuesHasABound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, ccl.DTypes(), Exact)
		isSmallPowerOfTwo := d.ranks <= 16 && d.ranks&(d.ranks-1) == 0
		mayHaveBound := d.op == ccl.Avg && d.format.isFloat() && !isSmallPowerOfTwo
		if want := d.Expected(7); !want.IsExact() && !mayHaveBound {
			t.Fatalf("the result may be any of %#x", want)
		}
	})
}

func TestEveryRanksShareMatters(t *testing.T) {
	t.Parallel()
	for _, ranks := range []int{2, 3, 8, 100, 4096} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				d, err := New(dtype, op, Exact, ranks, uint64(ranks)<<50+7)
				dividesToNothing := op == ccl.Avg && dtype.Size() == 1 && !dtype.IsFloat() && ranks > 32
				if err != nil || dividesToNothing {
					continue
				}
				// Whoever's turn it is must matter, and so as many elements as ranks are enough for all.
				for _, index := range []int{0, 1, ranks - 1} {
					rank := firstContributor(d, index)
					without := d.WrongResultsAt(index)[rank][Missing]
					middle := without.Low/2 + without.High/2 + without.Low&without.High&1
					if d.format.Holds(d.Expected(index), middle) {
						t.Errorf("%s of %s on %d ranks: [%d] is right without rank %d", op, dtype, ranks, index, rank)
					}
				}
				want := min(ranks, 100)
				if got := ranksThatMatter(d, want); got < want {
					t.Errorf("%s of %s on %d ranks: only %d matter in the first %d elements", op, dtype, ranks, got, want)
				}
			}
		}
	}
}

func firstContributor(d *Data, index int) int {
	contributors := 1
	switch recipe := d.recipe.(type) {
	case *exactSum:
		contributors = recipe.contributors
	case *roundedSum:
		contributors = recipe.contributors
	case *floatProduct:
		contributors = recipe.contributors
	}
	positionOfRank0 := d.columnAt(index).position(0, contributors)
	return (d.ranks - positionOfRank0) % d.ranks
}

// ranksThatMatter counts those without whose share one of the first count elements may be wrong. It stops at count.
func ranksThatMatter(d *Data, count int) int {
	matters := map[int]bool{}
	for index := 0; index < count && len(matters) < count; index++ {
		right := d.Expected(index)
		for rank, results := range d.WrongResultsAt(index) {
			if without := results[Missing]; !d.format.Holds(right, without.Low) || !d.format.Holds(right, without.High) {
				matters[rank] = true
			}
		}
	}
	return len(matters)
}

func TestOnlyTheCoarsestAveragesCannotBeJudged(t *testing.T) {
	for _, dtype := range ccl.DTypes() {
		for _, op := range ccl.Ops() {
			for ranks := 1; ranks <= 4096; ranks++ {
				isCoarse := op == ccl.Avg && FormatOf(dtype).isFP8() && ranks >= 100
				if _, err := New(dtype, op, Exact, ranks, 0); err != nil && !isCoarse {
					t.Fatal(err)
				}
			}
		}
	}
	if _, err := New(ccl.Float8E4M3, ccl.Avg, Exact, 4096, 0); !errors.Is(err, ErrNotChecked) {
		t.Errorf("the coarsest of all gives %v, want %v", err, ErrNotChecked)
	}
}
