package oracle

import (
	"math"
	"strconv"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Format says what the bits of a dtype mean. Throughout this package, an element is its bits in the low end of a uint64.
type Format struct {
	// width is in bits.
	width  int
	signed bool
	// digits counts a float's significant bits, the implicit one included. It is 0 for an integer.
	digits int
	// minExponent and maxExponent are those of a float's normal numbers.
	minExponent, maxExponent int
	// largest is a float's largest finite element. The one after it is infinity, or NaN in e4m3.
	largest uint64
}

var formats = [...]Format{
	ccl.Int8:       {width: 8, signed: true},
	ccl.Uint8:      {width: 8},
	ccl.Int32:      {width: 32, signed: true},
	ccl.Uint32:     {width: 32},
	ccl.Int64:      {width: 64, signed: true},
	ccl.Uint64:     {width: 64},
	ccl.Float16:    {width: 16, signed: true, digits: 11, minExponent: -14, maxExponent: 15, largest: 0x7bff},
	ccl.BFloat16:   {width: 16, signed: true, digits: 8, minExponent: -126, maxExponent: 127, largest: 0x7f7f},
	ccl.Float32:    {width: 32, signed: true, digits: 24, minExponent: -126, maxExponent: 127, largest: 0x7f7fffff},
	ccl.Float64:    {width: 64, signed: true, digits: 53, minExponent: -1022, maxExponent: 1023, largest: 0x7fefffffffffffff},
	ccl.Float8E4M3: {width: 8, signed: true, digits: 4, minExponent: -6, maxExponent: 8, largest: 0x7e},
	ccl.Float8E5M2: {width: 8, signed: true, digits: 3, minExponent: -14, maxExponent: 15, largest: 0x7b},
}

// FormatOf returns the format of a dtype, which must be one of [ccl.DTypes].
func FormatOf(dtype ccl.DType) *Format { return &formats[dtype] }

// Size returns the bytes in one element.
func (f *Format) Size() int { return f.width >> 3 }

func (f *Format) isFloat() bool { return f.digits > 0 }
func (f *Format) isFP8() bool   { return f.isFloat() && f.width == 8 }

// mask has every bit of an element.
func (f *Format) mask() uint64 { return math.MaxUint64 >> uint((64-f.width)&63) }

// topBit is the sign bit of a signed format.
func (f *Format) topBit() uint64 { return 1 << uint((f.width-1)&63) }

// fractionBits counts the bits of a float that lie below its exponent.
func (f *Format) fractionBits() uint { return uint(f.digits-1) & 63 }

// smallestNormal returns a float's least positive element that is not subnormal.
func (f *Format) smallestNormal() uint64 { return 1 << f.fractionBits() }

// nan returns the NaN with every bit but the sign, which in e4m3 is the only one.
func (f *Format) nan() uint64 { return f.topBit() - 1 }

// IsNaN reports whether the element is a NaN. No integer is.
func (f *Format) IsNaN(element uint64) bool {
	magnitude := element &^ f.topBit()
	return f.isFloat() && (magnitude > f.largest+1 || magnitude == f.nan())
}

// order numbers the elements from the least to the greatest, with -0 just below +0. For an integer it is its own inverse.
func (f *Format) order(element uint64) uint64 {
	switch {
	case f.isFloat() && element&f.topBit() != 0:
		return ^element & f.mask()
	case f.signed:
		return element ^ f.topBit()
	default:
		return element
	}
}

// integer returns the value of a signed integer's element.
func (f *Format) integer(element uint64) int64 {
	spare := 64 - f.width
	return int64(element<<spare) >> spare
}

// float returns the value of a float's element.
func (f *Format) float(element uint64) float64 {
	if f.IsNaN(element) {
		return math.NaN()
	}
	magnitude := element &^ f.topBit()
	value := math.Inf(1)
	if magnitude <= f.largest {
		mantissa := magnitude & (f.smallestNormal() - 1)
		exponent := f.minExponent
		if field := int(magnitude >> f.fractionBits()); field > 0 {
			mantissa += f.smallestNormal()
			exponent += field - 1
		}
		value = scaleByPowerOfTwo(float64(mantissa), exponent-int(f.fractionBits()))
	}
	if element&f.topBit() != 0 {
		return -value
	}
	return value
}

// scaleByPowerOfTwo is [math.Ldexp], but quicker wherever 2^exponent is itself a normal float64.
func scaleByPowerOfTwo(value float64, exponent int) float64 {
	const bias = 1023
	if exponent <= -bias || exponent > bias {
		return math.Ldexp(value, exponent)
	}
	return value * math.Float64frombits(uint64(exponent+bias)<<52)
}

// Text returns the element's value in decimal.
func (f *Format) Text(element uint64) string {
	switch {
	case f.isFloat():
		return strconv.FormatFloat(f.float(element), 'g', -1, max(f.width, 32))
	case f.signed:
		return strconv.FormatInt(f.integer(element), 10)
	default:
		return strconv.FormatUint(element, 10)
	}
}
