package verify

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed on the command line still wins
	if !testenv.Race {              // nothing here is concurrent
		_ = flag.Set("rapid.checks", "1500")
	}
	os.Exit(m.Run())
}

var worldSizes = rapid.OneOf(rapid.IntRange(1, 9), rapid.IntRange(1, 300), rapid.SampledFrom([]int{2, 3, 4, 64, 1024, 4095, 4096}))

func drawData(t *rapid.T, dtypes []ccl.DType, values ...Values) *Data {
	d, err := NewData(rapid.SampledFrom(dtypes).Draw(t, "dtype"), rapid.SampledFrom(ccl.Ops()).Draw(t, "op"),
		rapid.SampledFrom(values).Draw(t, "values"), worldSizes.Draw(t, "ranks"), mix(rapid.Uint64().Draw(t, "seed"), 0))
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

// bigReduction is the integers' reduction, by math/big alone.
func bigReduction(d *Data, inputs []uint64) uint64 {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(d.format.width))
	wrap := func(n *big.Int) *big.Int {
		if n.Mod(n, modulus); d.format.signed && n.Bit(d.format.width-1) == 1 {
			n.Sub(n, modulus)
		}
		return n
	}
	total := wrap(new(big.Int).SetUint64(inputs[0]))
	for _, input := range inputs[1:] {
		switch value := wrap(new(big.Int).SetUint64(input)); {
		case d.op == ccl.Prod:
			wrap(total.Mul(total, value))
		case d.op == ccl.Sum || d.op == ccl.Avg:
			wrap(total.Add(total, value))
		case (value.Cmp(total) > 0) == (d.op == ccl.Max):
			total = value
		}
	}
	if d.op == ccl.Avg {
		total.Quo(total, big.NewInt(int64(d.ranks)))
	}
	return total.Mod(total, modulus).Uint64()
}

func TestIntegerResultsAgreeWithMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, index := drawData(t, ccl.DTypes()[:ccl.Float16], Exact, Extreme), rapid.IntRange(0, 1<<34).Draw(t, "index")
		if low, high := d.Expected(index); low != high || low != bigReduction(d, inputsAt(d, index)) {
			t.Fatalf("expected %#x to %#x, and math/big gives %#x", low, high, bigReduction(d, inputsAt(d, index)))
		}
	})
}

// ieee does a float's arithmetic with math/big, and rounds with code that is not the oracle's.
type ieee struct {
	decode func(uint64) float64
	encode func(*big.Float) uint64
}

func ieeeOf(f *format) ieee {
	narrow := map[uint64]minifloat.Format{0x7bff: minifloat.Float16, 0x7f7f: minifloat.BFloat16, 0x7e: minifloat.E4M3, 0x7b: minifloat.E5M2}[f.largest]
	switch f.width {
	case 64:
		return ieee{math.Float64frombits, func(x *big.Float) uint64 { v, _ := x.Float64(); return math.Float64bits(v) }}
	case 32:
		return ieee{
			func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
			func(x *big.Float) uint64 { v, _ := x.Float32(); return uint64(math.Float32bits(v)) },
		}
	default:
		return ieee{
			func(bits uint64) float64 { return narrow.Decode(uint16(bits)) },
			func(x *big.Float) uint64 { v, _ := x.Float64(); return uint64(narrow.Encode(v)) },
		}
	}
}

func (e ieee) step(op ccl.Op, a, b uint64) (result uint64) {
	defer func() {
		if recover() != nil { // math/big has no NaN
			result = math.MaxUint64
		}
	}()
	x, y, exact := big.NewFloat(e.decode(a)), big.NewFloat(e.decode(b)), new(big.Float).SetPrec(2200)
	switch {
	case op == ccl.Prod:
		return e.encode(exact.Mul(x, y))
	case op == ccl.Sum || op == ccl.Avg:
		return e.encode(exact.Add(x, y))
	case (y.Cmp(x) > 0) == (op == ccl.Max):
		return b
	default:
		return a
	}
}

// reduce joins the inputs in a random tree. An avg scales first, scales last, or divides last.
func (e ieee) reduce(d *Data, inputs []uint64, random *rand.Rand) uint64 {
	inputs = slices.Clone(inputs)
	n := new(big.Float).SetPrec(200).SetInt64(int64(d.ranks))
	factor, style := e.encode(new(big.Float).Quo(big.NewFloat(1), n)), random.IntN(3)
	for i := 0; i < len(inputs) && d.op == ccl.Avg && style == 0; i++ {
		inputs[i] = e.step(ccl.Prod, inputs[i], factor)
	}
	random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	for isChain := random.IntN(2) == 0; len(inputs) > 1; inputs = inputs[1:] {
		into := 1
		if !isChain {
			into += random.IntN(len(inputs) - 1)
		}
		inputs[into] = e.step(d.op, inputs[0], inputs[into])
	}
	switch {
	case d.op == ccl.Avg && style == 1:
		return e.step(ccl.Prod, inputs[0], factor) & d.format.mask()
	case d.op == ccl.Avg && style == 2:
		return e.encode(new(big.Float).Quo(big.NewFloat(e.decode(inputs[0])), n))
	default:
		return inputs[0] & d.format.mask()
	}
}

func TestFloatResultsHoldInAnyOrderOfReduction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, first := drawData(t, ccl.DTypes()[ccl.Float16:], Exact, Extreme, Inexact, Overflowing), rapid.IntRange(0, 1<<34).Draw(t, "index")
		random := rand.New(rand.NewPCG(d.seed, 0))
		for index := first; index <= first+200/d.ranks; index++ {
			low, high := d.Expected(index)
			if got := ieeeOf(d.format).reduce(d, inputsAt(d, index), random); !d.format.holds(span{low, high}, got) {
				t.Fatalf("[%d] of inputs %x: got %#x, expected %#x to %#x", index, inputsAt(d, index), got, low, high)
			}
		}
	})
}

func TestOnlyAnAvgOfExactValuesHasABound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, ccl.DTypes(), Exact)
		if low, high := d.Expected(7); low != high && (d.op != ccl.Avg || !d.format.isFloat() || d.ranks <= 16 && d.ranks&(d.ranks-1) == 0) {
			t.Fatalf("expected %#x to %#x", low, high)
		}
	})
}

func TestEveryRanksShareMatters(t *testing.T) {
	for _, ranks := range []int{2, 3, 8, 100, 4096} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				d, err := NewData(dtype, op, Exact, ranks, uint64(ranks)<<50+7)
				if err != nil || op == ccl.Avg && dtype.Size() == 1 && !dtype.IsFloat() && ranks > 32 { // any sum divides to about 0
					continue
				}
				// Whoever's turn it is must matter, and so as many elements as ranks are enough for all.
				for _, index := range []int{0, 1, ranks - 1} {
					rank := d.columnAt(index).turn * contributorsOf(d) % ranks
					low, high := d.Expected(index)
					without := d.mistakes(index)[rank][0]
					if middle := without.low/2 + without.high/2 + without.low&without.high&1; d.format.holds(span{low, high}, middle) {
						t.Errorf("%s of %s on %d ranks: [%d] is right without rank %d", op, dtype, ranks, index, rank)
					}
				}
				NewWithT(t).Expect(ranksThatMatter(d, min(ranks, 100))).To(BeNumerically(">=", min(ranks, 100)), "%s of %s on %d ranks", op, dtype, ranks)
			}
		}
	}
}

func contributorsOf(d *Data) int {
	k := 1
	switch r := d.recipe.(type) {
	case exactSum:
		k = r.contributors
	case roundedSum:
		k = r.contributors
	case product:
		k = r.contributors
	}
	if k == d.ranks {
		return 1
	}
	return k
}

func ranksThatMatter(d *Data, count int) int {
	matter := map[int]bool{}
	for index := 0; index < count && len(matter) < count; index++ {
		low, high := d.Expected(index)
		for rank, results := range d.mistakes(index) {
			if without := results[0]; !d.format.holds(span{low, high}, without.low) || !d.format.holds(span{low, high}, without.high) {
				matter[rank] = true
			}
		}
	}
	return len(matter)
}

func TestOnlyTheCoarsestAveragesCannotBeJudged(t *testing.T) {
	for _, dtype := range ccl.DTypes() {
		for _, op := range ccl.Ops() {
			for ranks := 1; ranks <= 4096; ranks++ {
				if _, err := NewData(dtype, op, Exact, ranks, 0); err != nil && (op != ccl.Avg || !formats[dtype].isFP8() || ranks < 100) {
					t.Fatal(err)
				}
			}
		}
	}
	NewWithT(t).Expect(NewData(ccl.Float8E4M3, ccl.Avg, Exact, 4096, 0)).Error().To(MatchError(ErrNotChecked))
}

func TestFillAndCheckAgreeWithThePlainVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawData(t, ccl.DTypes(), Exact, Extreme, Inexact)
		first, count, size := rapid.IntRange(0, 1<<33).Draw(t, "first"), rapid.SampledFrom([]int{1, 17, 1021, 1022, 4099}).Draw(t, "count"), d.size()
		buffer := make([]byte, count*size)
		store := func(i int, element uint64) {
			for b := range size {
				buffer[i*size+b] = byte(element >> (8 * b))
			}
		}
		d.Fill(buffer, d.ranks-1, first)
		for i := range count {
			if got, want := load(buffer[i*size:], size), d.Input(d.ranks-1, first+i); got != want {
				t.Fatalf("[%d] is filled with %#x, want %#x", i, got, want)
			}
			low, high := d.Expected(first + i)
			store(i, []uint64{low, high}[mix(0, i)&1])
		}
		if err := d.Check(buffer, first); err != nil {
			t.Fatal(err)
		}
		spoilt := rapid.IntRange(0, count-1).Draw(t, "spoilt")
		low, _ := d.Expected(first + spoilt)
		store(spoilt, ^low)
		NewWithT(t).Expect(d.Check(buffer, first)).To(MatchError(MatchRegexp(`^1 of %d elements wrong.*\[%d\] got`, count, spoilt)))
	})
}

func TestNoPartOfABufferStandsInForAnother(t *testing.T) {
	d, _ := NewData(ccl.Uint8, ccl.Sum, Exact, 1, 5)
	buffer := make([]byte, 1<<20)
	d.Fill(buffer, 0, 0)
	for _, shift := range []int{1, 256, minPeriod, 4096, 64 * minPeriod, 1 << 31, 1 << 32} {
		NewWithT(t).Expect(d.Check(buffer, shift)).To(MatchError(ErrWrong), "shifted by %d", shift)
	}
}
