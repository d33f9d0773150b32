package verify

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
)

// format is a dtype's layout. An element is its bits, in the low end of a word.
type format struct {
	width  int
	signed bool
	// digits counts a float's significant bits, and is 0 for an integer. The exponents are those of its normal numbers.
	digits, minExponent, maxExponent int
	// largest is the bits of a float's largest finite value.
	largest uint64
}

var formats = [...]format{
	ccl.Int8: {width: 8, signed: true}, ccl.Uint8: {width: 8},
	ccl.Int32: {width: 32, signed: true}, ccl.Uint32: {width: 32},
	ccl.Int64: {width: 64, signed: true}, ccl.Uint64: {width: 64},
	ccl.Float16:    {16, true, 11, -14, 15, 0x7bff},
	ccl.BFloat16:   {16, true, 8, -126, 127, 0x7f7f},
	ccl.Float32:    {32, true, 24, -126, 127, 0x7f7fffff},
	ccl.Float64:    {64, true, 53, -1022, 1023, 0x7fefffffffffffff},
	ccl.Float8E4M3: {8, true, 4, -6, 8, 0x7e},
	ccl.Float8E5M2: {8, true, 3, -14, 15, 0x7b},
}

func (f *format) isFloat() bool { return f.digits > 0 }
func (f *format) isFP8() bool   { return f.isFloat() && f.width == 8 }
func (f *format) mask() uint64  { return math.MaxUint64 >> (64 - f.width) }
func (f *format) top() uint64   { return 1 << (f.width - 1) }

// smallestNormal is as bits.
func (f *format) smallestNormal() uint64 { return 1 << (f.digits - 1) }

// nan has every bit but the sign, which in e4m3 is the only NaN, in the place of infinity.
func (f *format) nan() uint64 { return f.top() - 1 }

func (f *format) isNaN(element uint64) bool {
	magnitude := element &^ f.top()
	return f.isFloat() && (magnitude > f.largest+1 || magnitude == f.nan())
}

// order numbers the elements from the least to the greatest, with -0 just below +0.
func (f *format) order(element uint64) uint64 {
	switch {
	case f.isFloat() && element&f.top() != 0:
		return ^element & f.mask()
	case f.signed:
		return element ^ f.top()
	default:
		return element
	}
}

// integer extends the sign. A uint64 past 2^63 comes out negative.
func (f *format) integer(element uint64) int64 {
	if spare := 64 - f.width; f.signed {
		return int64(element<<spare) >> spare
	}
	return int64(element)
}

func (f *format) float(element uint64) float64 {
	magnitude, value := element&^f.top(), math.Inf(1)
	if f.isNaN(element) {
		return math.NaN()
	}
	if magnitude <= f.largest {
		mantissa, field := magnitude%f.smallestNormal(), int(magnitude/f.smallestNormal())
		if field > 0 {
			mantissa, field = mantissa+f.smallestNormal(), field-1
		}
		value = math.Ldexp(float64(mantissa), f.minExponent+field-(f.digits-1))
	}
	if element&f.top() != 0 {
		return -value
	}
	return value
}

type rounding int

const (
	toNearest rounding = iota
	downward
	upward
)

// compose returns mantissa * 2^exponent, rounded. Past the finite values it gives the pattern after the largest.
func (f *format) compose(negative bool, mantissa uint64, exponent int, direction rounding) uint64 {
	var element uint64
	if mantissa != 0 {
		leading := max(exponent+bits.Len64(mantissa)-1, f.minExponent)
		if excess := leading - (f.digits - 1) - exponent; excess <= 0 {
			mantissa <<= -excess
		} else {
			excess = min(excess, 63) // mantissas have fewer bits, so all are lost either way
			lost, half := mantissa&(1<<excess-1), uint64(1)<<(excess-1)
			mantissa >>= excess
			if direction == toNearest && (lost > half || lost == half && mantissa&1 == 1) || direction != toNearest && lost != 0 && negative == (direction == downward) {
				mantissa++
			}
		}
		element = min(uint64(min(leading, f.maxExponent+1)-f.minExponent)*f.smallestNormal()+mantissa, f.largest+1)
	}
	if negative {
		element |= f.top()
	}
	return element
}

// scaled returns whole * 2^exponent.
func (f *format) scaled(whole int64, exponent int) uint64 {
	return f.compose(whole < 0, uint64(max(whole, -whole)), exponent, toNearest)
}

func (f *format) round(value float64, direction rounding) uint64 {
	switch {
	case math.IsNaN(value):
		return f.nan()
	case math.IsInf(value, 0):
		return f.compose(value < 0, 1, f.maxExponent+1, direction)
	}
	fraction, exponent := math.Frexp(math.Abs(value))
	return f.compose(math.Signbit(value), uint64(fraction*(1<<53)), exponent-53, direction)
}

func (f *format) text(element uint64) string {
	switch {
	case f.isFloat():
		return strconv.FormatFloat(f.float(element), 'g', -1, max(f.width, 32))
	case f.signed:
		return strconv.FormatInt(f.integer(element), 10)
	default:
		return strconv.FormatUint(element, 10)
	}
}

// span is the elements that a result may be, both ends included. If the ends are NaN, any NaN will do.
type span struct{ low, high uint64 }

func exactly(element uint64) span { return span{element, element} }

// around is every finite value within the error of want. A zero may have either sign.
func (f *format) around(want, err float64) span {
	limit := f.float(f.largest)
	s := span{f.round(max(want-err, -limit), upward), f.round(min(want+err, limit), downward)}
	if s.low == 0 {
		s.low = f.top()
	}
	if s.high == f.top() {
		s.high = 0
	}
	return s
}

func (f *format) holds(s span, element uint64) bool {
	if f.isNaN(s.low) {
		return f.isNaN(element)
	}
	return f.order(s.low) <= f.order(element) && f.order(element) <= f.order(s.high)
}

func (f *format) spanText(s span) string {
	if s.low == s.high {
		return f.text(s.low)
	}
	return f.text(s.low) + " to " + f.text(s.high)
}

// mix is a step of SplitMix64. Every value in this package is a function of a seed through it.
func mix(seed uint64, with int) uint64 {
	x := seed + (uint64(with)+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below maps a random word to 0 up to limit-1.
func below(limit, random uint64) uint64 {
	high, _ := bits.Mul64(limit, random)
	return high
}
