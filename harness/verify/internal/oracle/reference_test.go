package oracle

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// These are naive reductions, by math/big and with rounding that is not the oracle's.

// reduceWithMathBig returns the reduction of one column of integers.
func reduceWithMathBig(d *Data, inputs []uint64) uint64 {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(d.format.width))
	wrap := func(n *big.Int) *big.Int {
		n.Mod(n, modulus)
		if d.format.signed && n.Bit(d.format.width-1) == 1 {
			n.Sub(n, modulus)
		}
		return n
	}
	total := wrap(new(big.Int).SetUint64(inputs[0]))
	for _, input := range inputs[1:] {
		value := wrap(new(big.Int).SetUint64(input))
		switch {
		case d.op == ccl.Prod:
			wrap(total.Mul(total, value))
		case d.op == ccl.Sum || d.op == ccl.Avg:
			wrap(total.Add(total, value))
		case d.op == ccl.Max && value.Cmp(total) > 0, d.op == ccl.Min && value.Cmp(total) < 0:
			total = value
		}
	}
	if d.op == ccl.Avg {
		total.Quo(total, big.NewInt(int64(d.ranks)))
	}
	return total.Mod(total, modulus).Uint64()
}

// ieee is the arithmetic of one float format.
type ieee struct {
	decode func(uint64) float64
	encode func(*big.Float) uint64
}

var narrowFormats = map[*Format]minifloat.Format{
	FormatOf(ccl.Float16):    minifloat.Float16,
	FormatOf(ccl.BFloat16):   minifloat.BFloat16,
	FormatOf(ccl.Float8E4M3): minifloat.E4M3,
	FormatOf(ccl.Float8E5M2): minifloat.E5M2,
}

func ieeeOf(f *Format) ieee {
	switch f.width {
	case 64:
		return ieee{
			decode: math.Float64frombits,
			encode: func(x *big.Float) uint64 {
				value, _ := x.Float64()
				return math.Float64bits(value)
			},
		}
	case 32:
		return ieee{
			decode: func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
			encode: func(x *big.Float) uint64 {
				value, _ := x.Float32()
				return uint64(math.Float32bits(value))
			},
		}
	default:
		narrow := narrowFormats[f]
		return ieee{
			decode: func(bits uint64) float64 { return narrow.Decode(uint16(bits)) },
			encode: func(x *big.Float) uint64 {
				value, _ := x.Float64()
				return uint64(narrow.Encode(value))
			},
		}
	}
}

// combine is one step of a reduction, computed exactly and then rounded.
func (e ieee) combine(op ccl.Op, a, b uint64) (result uint64) {
	defer func() {
		if recover() != nil { // math/big has no NaN
			result = math.MaxUint64
		}
	}()
	x, y := big.NewFloat(e.decode(a)), big.NewFloat(e.decode(b))
	exact := new(big.Float).SetPrec(2200)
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

// reduce joins the inputs in a random chain or tree. An avg scales first, scales last, or divides last.
func (e ieee) reduce(d *Data, inputs []uint64, random *rand.Rand) uint64 {
	const scalesFirst, scalesLast, dividesLast = 0, 1, 2
	style := random.IntN(3)
	ranks := new(big.Float).SetPrec(200).SetInt64(int64(d.ranks))
	factor := e.encode(new(big.Float).Quo(big.NewFloat(1), ranks))

	inputs = slices.Clone(inputs)
	if d.op == ccl.Avg && style == scalesFirst {
		for i := range inputs {
			inputs[i] = e.combine(ccl.Prod, inputs[i], factor)
		}
	}
	random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	isChain := random.IntN(2) == 0
	for len(inputs) > 1 {
		into := 1
		if !isChain {
			into += random.IntN(len(inputs) - 1)
		}
		inputs[into] = e.combine(d.op, inputs[0], inputs[into])
		inputs = inputs[1:]
	}

	total := inputs[0]
	if d.op == ccl.Avg && style == scalesLast {
		total = e.combine(ccl.Prod, total, factor)
	}
	if d.op == ccl.Avg && style == dividesLast {
		total = e.encode(new(big.Float).Quo(big.NewFloat(e.decode(total)), ranks))
	}
	return total & d.format.mask()
}
