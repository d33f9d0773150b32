package oracle

import (
	"math"
	"math/bits"
)

// rounding says which neighbour stands for a value that a format does not have.
type rounding int

const (
	// toNearest breaks a tie in favour of the even neighbour.
	toNearest rounding = iota
	downward
	upward
)

// round returns the float element for a value. Past the finite values, that is the one after the largest.
func (f *Format) round(value float64, direction rounding) uint64 {
	const fractionBits, fieldMask, bias = 52, 0x7ff, 1023
	negative := math.Signbit(value)
	field := int(math.Float64bits(value) >> fractionBits & fieldMask)
	fraction := math.Float64bits(value) & (1<<fractionBits - 1)
	switch {
	case field == fieldMask && fraction != 0:
		return f.nan()
	case field == fieldMask: // infinity
		return f.compose(negative, 1, f.maxExponent+1, direction)
	case field == 0: // zero, or a subnormal
		return f.compose(negative, fraction, 1-bias-fractionBits, direction)
	default:
		return f.compose(negative, 1<<fractionBits|fraction, field-bias-fractionBits, direction)
	}
}

// scaled returns the float element that is nearest to whole * 2^exponent.
func (f *Format) scaled(whole int64, exponent int) uint64 {
	return f.compose(whole < 0, uint64(max(whole, -whole)), exponent, toNearest)
}

// compose returns the float element for mantissa * 2^exponent. The mantissa must be below 2^62.
func (f *Format) compose(negative bool, mantissa uint64, exponent int, direction rounding) uint64 {
	var sign uint64
	if negative {
		sign = f.topBit()
	}
	if mantissa == 0 {
		return sign
	}
	leadingExponent := max(exponent+bits.Len64(mantissa)-1, f.minExponent)
	excess := leadingExponent - int(f.fractionBits()) - exponent
	if excess <= 0 {
		mantissa <<= uint(-excess)
	} else {
		mantissa = dropBits(negative, mantissa, uint(min(excess, 63)), direction)
	}
	// The mantissa's leading one adds the last step to the exponent field, and so does a carry out of rounding.
	field := uint64(min(leadingExponent, f.maxExponent+1) - f.minExponent)
	return sign | min(field<<f.fractionBits()+mantissa, f.largest+1)
}

// dropBits returns the magnitude without its lowest count bits, rounded.
func dropBits(negative bool, magnitude uint64, count uint, direction rounding) uint64 {
	allLost := uint64(1)<<count - 1
	switch {
	case direction == toNearest:
		isOdd := magnitude >> count & 1
		return (magnitude + allLost>>1 + isOdd) >> count
	case negative == (direction == downward): // away from zero
		return (magnitude + allLost) >> count
	default:
		return magnitude >> count
	}
}
