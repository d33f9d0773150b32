// Package minifloat converts between float64 and the narrow float formats.
//
// One routine serves all four because the Go libraries cover only float16, and
// convert from float32, which would round a float64 twice.
package minifloat

import "math"

// Format is a binary floating-point layout with one sign bit.
type Format struct {
	exponentBits, mantissaBits int
	// hasInfinity is false for e4m3, whose top exponent holds numbers and a single NaN.
	hasInfinity bool
	// saturates makes overflow give the largest finite value, as CUDA's fp8 conversions do.
	saturates bool
}

// The formats that NCCL has.
var (
	Float16  = Format{exponentBits: 5, mantissaBits: 10, hasInfinity: true}
	BFloat16 = Format{exponentBits: 8, mantissaBits: 7, hasInfinity: true}
	E4M3     = Format{exponentBits: 4, mantissaBits: 3, saturates: true}
	E5M2     = Format{exponentBits: 5, mantissaBits: 2, hasInfinity: true, saturates: true}
)

func (f Format) signBit() uint16  { return 1 << (f.exponentBits + f.mantissaBits) }
func (f Format) nan() uint16      { return f.signBit() - 1 }
func (f Format) minExponent() int { return 2 - 1<<(f.exponentBits-1) }

// overflow is the first bit pattern past the finite values.
func (f Format) overflow() uint16 {
	if f.hasInfinity {
		return f.signBit() - 1<<f.mantissaBits
	}
	return f.nan()
}

// Decode returns the exact value of a bit pattern. An 8-bit format has its pattern in the low byte.
func (f Format) Decode(bits uint16) float64 {
	magnitude := bits & (f.signBit() - 1)
	var value float64
	switch {
	case magnitude == f.overflow() && f.hasInfinity:
		value = math.Inf(1)
	case magnitude >= f.overflow():
		return math.NaN()
	default:
		// A binade is the values of one exponent, which are evenly spaced. The subnormals have the spacing of the first.
		binade := max(int(magnitude>>f.mantissaBits)-1, 0)
		steps := int(magnitude) - binade<<f.mantissaBits
		value = float64(steps) * powerOfTwo(f.minExponent()+binade-f.mantissaBits)
	}
	if bits&f.signBit() != 0 {
		return -value
	}
	return value
}

// Encode returns the nearest bit pattern, with ties to even. Past the finite values that is infinity in a 16-bit format,
// and the largest finite value in an 8-bit one. Every NaN gives the same pattern.
func (f Format) Encode(value float64) uint16 {
	if math.IsNaN(value) {
		return f.nan()
	}
	var sign uint16
	if math.Signbit(value) {
		sign = f.signBit()
	}
	value = min(math.Abs(value), 0x1p200) // past every format's range, and keeps the arithmetic finite
	exponent := max(exponentOf(value), f.minExponent())
	binade := exponent - f.minExponent()
	steps := int(math.RoundToEven(value * powerOfTwo(f.mantissaBits-exponent)))
	magnitude := binade<<f.mantissaBits + steps
	limit := int(f.overflow())
	if f.saturates {
		limit--
	}
	return sign | uint16(min(magnitude, limit))
}

// The layout of a float64.
const (
	float64MantissaBits = 52
	float64Bias         = 1023
)

// exponentOf returns that of a float64 with no sign bit. For zero and subnormals it is below any narrow format's.
func exponentOf(value float64) int {
	return int(math.Float64bits(value)>>float64MantissaBits) - float64Bias
}

// powerOfTwo needs the exponent of a normal float64.
func powerOfTwo(exponent int) float64 {
	return math.Float64frombits(uint64(exponent+float64Bias) << float64MantissaBits)
}
