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
	if sizeOf[T]() == 8 {
		divide(elements[T](c.result), T(ranks))
	} else {
		divideNarrow(elements[T](c.result), ranks)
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
