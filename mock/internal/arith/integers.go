package arith

import (
	"math"
	"math/bits"

	"github.com/allcheck/allcheck/harness/ccl"
)

// foldIntegers takes an average to be a wrapping sum divided toward zero.
func foldIntegers[T integer](c chunk) {
	foldInOrder[T](c)
	ranks := uint64(len(c.inputs))
	if c.op != ccl.Avg || ranks == 1 {
		return
	}
	switch sums := elements[T](c.result); {
	case sizeOf[T]() < 8:
		divideNarrow(sums, ranks)
	case bits.OnesCount64(ranks) == 1:
		halve(sums, uint(bits.TrailingZeros64(ranks)))
	default:
		divide(sums, T(ranks))
	}
}

// halve is divide by 2^times, which must fit the type. It shifts, which is several times quicker.
func halve[T integer](values []T, times uint) {
	// A shift rounds down, so a negative value is first raised by all but one of the divisor.
	raise := T(1)<<times - 1
	for i, value := range values {
		if value < 0 {
			value += raise
		}
		values[i] = value >> (times & 63)
	}
}

func divide[T integer](values []T, divisor T) {
	for i := range values {
		values[i] /= divisor
	}
}

// divideNarrow is divide for up to 32 bits, by a divisor from 2 to 2^32 that need not fit the type.
// It multiplies by the reciprocal, rounded up to 64 bits. That is several times quicker, and exact:
// its error times any such value is below 2^-32, and so cannot reach the next whole quotient.
func divideNarrow[T integer](values []T, divisor uint64) {
	reciprocal := math.MaxUint64/divisor + 1
	for i, value := range values {
		sign := int64(value)>>63 | 1
		quotient, _ := bits.Mul64(uint64(sign*int64(value)), reciprocal)
		values[i] = T(sign * int64(quotient))
	}
}
