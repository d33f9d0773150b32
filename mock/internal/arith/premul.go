package arith

import (
	"bytes"

	"github.com/allcheck/allcheck/harness/ccl"
)

// PreMulSum multiplies each input by its own scalar, which is one element, and then adds them up as [Reduce] does.
// Each product is rounded to the dtype, or wraps.
func PreMulSum(dtype ccl.DType, scalars, inputs, outputs [][]byte) {
	size := len(inputs[0])
	// A scalar may lie in an output, so all are read first.
	factors := make([][]byte, len(inputs))
	products := make([][]byte, len(inputs))
	for rank, scalar := range scalars {
		factors[rank] = bytes.Repeat(scalar, min(size, chunkBytes)/len(scalar))
		products[rank] = make([]byte, len(factors[rank]))
	}
	results := make([][]byte, len(outputs))
	for start := 0; start < size; start += chunkBytes {
		length := min(chunkBytes, size-start)
		for rank, input := range inputs {
			reduceRange(dtype, ccl.Prod, [][]byte{input[start:], factors[rank]}, products[rank:][:1], 0, length)
		}
		for i, output := range outputs {
			results[i] = output[start:]
		}
		reduceRange(dtype, ccl.Sum, products, results, 0, length)
	}
}
