package tensor

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// number holds any element exactly, which a float64 alone cannot do for 64-bit integers.
type number struct {
	class numberClass
	// bits are those of an int64, a uint64 or a float64.
	bits uint64
}

type numberClass uint8

const (
	signed numberClass = iota
	unsigned
	float
)

func fromInt(value int64) number     { return number{class: signed, bits: uint64(value)} }
func fromUint(value uint64) number   { return number{class: unsigned, bits: value} }
func fromFloat(value float64) number { return number{class: float, bits: math.Float64bits(value)} }

// convert is Go's own conversion of the number to T.
func convert[T Number](n number) T {
	switch n.class {
	case signed:
		return T(int64(n.bits))
	case unsigned:
		return T(n.bits)
	default:
		return T(math.Float64frombits(n.bits))
	}
}

// String gives a float that a float32 holds exactly with no more digits than that needs.
func (n number) String() string {
	switch n.class {
	case signed:
		return fmt.Sprint(convert[int64](n))
	case unsigned:
		return fmt.Sprint(n.bits)
	}
	value := convert[float64](n)
	if short := float32(value); float64(short) == value {
		return fmt.Sprint(short)
	}
	return fmt.Sprint(value)
}

func (n number) isNaN() bool { return n.class == float && math.IsNaN(convert[float64](n)) }

// equals compares by value across classes. NaN equals NaN, so that a spec can expect one.
func (n number) equals(other number) bool {
	switch {
	case n == other:
		return true
	case n.isNaN() || other.isNaN():
		return n.isNaN() && other.isNaN()
	default:
		return n.exact().Cmp(other.exact()) == 0
	}
}

// distanceTo returns the absolute difference, without first rounding either number. Neither may be NaN, nor both infinite.
func (n number) distanceTo(other number) float64 {
	const precision = 128 // bits, enough for the difference of any two integers
	difference, _ := new(big.Float).SetPrec(precision).Sub(n.exact(), other.exact()).Float64()
	return math.Abs(difference)
}

// exact panics for a NaN.
func (n number) exact() *big.Float {
	switch n.class {
	case signed:
		return new(big.Float).SetInt64(convert[int64](n))
	case unsigned:
		return new(big.Float).SetUint64(n.bits)
	default:
		return big.NewFloat(convert[float64](n))
	}
}

var narrowFloats = map[ccl.DType]minifloat.Format{
	ccl.Float16:    minifloat.Float16,
	ccl.BFloat16:   minifloat.BFloat16,
	ccl.Float8E4M3: minifloat.E4M3,
	ccl.Float8E5M2: minifloat.E5M2,
}

// decode returns one element of little-endian data.
func decode(dtype ccl.DType, data []byte, index int) number {
	size := dtype.Size()
	var word [8]byte
	copy(word[:], data[index*size:][:size])
	bits := binary.LittleEndian.Uint64(word[:])
	switch dtype {
	case ccl.Int8, ccl.Int32, ccl.Int64:
		spare := 64 - 8*size // shifting by this, up and back, extends the sign
		return fromInt(int64(bits<<spare) >> spare)
	case ccl.Uint8, ccl.Uint32, ccl.Uint64:
		return fromUint(bits)
	case ccl.Float32:
		return fromFloat(float64(math.Float32frombits(uint32(bits))))
	case ccl.Float64:
		return number{class: float, bits: bits}
	default:
		return fromFloat(narrowFloats[dtype].Decode(uint16(bits)))
	}
}

// appendEncoded appends n as a little-endian element. To a float dtype it rounds; to an integer dtype it truncates toward zero and wraps.
func appendEncoded(data []byte, dtype ccl.DType, n number) []byte {
	value := convert[float64](n)
	var bits uint64
	switch {
	case dtype == ccl.Float64:
		bits = math.Float64bits(value)
	case dtype == ccl.Float32:
		bits = uint64(math.Float32bits(convert[float32](n)))
	case dtype.IsFloat():
		bits = uint64(narrowFloats[dtype].Encode(value))
	case n.class == float && value < 0:
		bits = uint64(int64(value))
	case n.class == float:
		bits = uint64(value)
	default:
		bits = n.bits
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	return append(data, word[:dtype.Size()]...)
}
