// Package arith is the mock's arithmetic. It follows NCCL's kernels, and shares
// nothing with the code that judges results, so that each checks the other.
package arith

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// A chunk stays in the L1 cache while every input is folded into it.
const chunkBytes = 16 << 10

// workerBytes is the least input that is worth another goroutine.
const workerBytes = 512 << 10

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// Reduce combines the inputs element by element, and stores the result in every
// output. All are the same length, and an output may be one of the inputs.
func Reduce(dtype ccl.DType, op ccl.Op, inputs, outputs [][]byte) {
	size := len(inputs[0])
	workers := min(runtime.GOMAXPROCS(0), size*len(inputs)/workerBytes)
	if workers < 2 {
		reduceRange(dtype, op, inputs, outputs, 0, size)
		return
	}
	var working sync.WaitGroup
	share := (size/workers/chunkBytes + 1) * chunkBytes
	for from := 0; from < size; from += share {
		working.Go(func() { reduceRange(dtype, op, inputs, outputs, from, min(from+share, size)) })
	}
	working.Wait()
}

func reduceRange(dtype ccl.DType, op ccl.Op, inputs, outputs [][]byte, from, to int) {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	fold := folders[dtype]
	for start := from; start < to; start += chunkBytes {
		result := chunk[:min(chunkBytes, to-start)]
		fold(op, result, inputs, start)
		for _, output := range outputs {
			copy(output[start:], result)
		}
	}
}

// A folder reduces into result the part of each input that begins at start.
type folder func(op ccl.Op, result []byte, inputs [][]byte, start int)

var folders = [...]folder{
	ccl.Int8: foldIntegers[int8], ccl.Uint8: foldIntegers[uint8],
	ccl.Int32: foldIntegers[int32], ccl.Uint32: foldIntegers[uint32],
	ccl.Int64: foldIntegers[int64], ccl.Uint64: foldIntegers[uint64],
	ccl.Float32: foldFloats[float32], ccl.Float64: foldFloats[float64],
	ccl.Float16: float16.fold, ccl.BFloat16: bfloat16.fold,
	ccl.Float8E4M3: foldFP8(minifloat.E4M3), ccl.Float8E5M2: foldFP8(minifloat.E5M2),
}

type (
	integer interface {
		int8 | uint8 | int32 | uint32 | int64 | uint64
	}
	float   interface{ float32 | float64 }
	element interface{ integer | float | uint16 }
)

func view[T element](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

// combine drops NaN in min and max, as fmin and fmax do.
func combine[T element](op ccl.Op, total, input []T) {
	input = input[:len(total)]
	switch op {
	case ccl.Sum, ccl.Avg:
		for i := range total {
			total[i] += input[i]
		}
	case ccl.Prod:
		for i := range total {
			total[i] *= input[i]
		}
	case ccl.Max:
		for i, value := range input {
			total[i] = unlessNaN(max(total[i], value), total[i], value)
		}
	case ccl.Min:
		for i, value := range input {
			total[i] = unlessNaN(min(total[i], value), total[i], value)
		}
	}
}

func unlessNaN[T element](result, a, b T) T {
	switch {
	case !isNaN(result):
		return result
	case isNaN(a):
		return b
	default:
		return a
	}
}

func isNaN[T element](value T) bool { return value != value }

func foldPlain[T element](op ccl.Op, result []byte, inputs [][]byte, start int) {
	copy(result, inputs[0][start:])
	for _, input := range inputs[1:] {
		combine(op, view[T](result), view[T](input[start:]))
	}
}

// An integer average is a wrapping sum divided toward zero. The number of ranks need not fit the type.
func foldIntegers[T integer](op ccl.Op, result []byte, inputs [][]byte, start int) {
	foldPlain[T](op, result, inputs, start)
	if op != ccl.Avg {
		return
	}
	total := view[T](result)
	if divisor := T(len(inputs)); int(divisor) == len(inputs) { // far quicker in the narrow types
		for i := range total {
			total[i] /= divisor
		}
		return
	}
	for i, sum := range total {
		if sum < 0 {
			total[i] = T(int64(sum) / int64(len(inputs)))
		} else {
			total[i] = T(uint64(sum) / uint64(len(inputs)))
		}
	}
}

// A float average scales each input by 1/n before it sums.
func foldFloats[T float](op ccl.Op, result []byte, inputs [][]byte, start int) {
	if op != ccl.Avg {
		foldPlain[T](op, result, inputs, start)
		return
	}
	total, scale := view[T](result), T(1/float64(len(inputs)))
	for i, value := range view[T](inputs[0][start:])[:len(total)] {
		total[i] = value * scale
	}
	for _, input := range inputs[1:] {
		for i, value := range view[T](input[start:])[:len(total)] {
			total[i] += T(value * scale) //nolint:unconvert // the conversion forbids a fused multiply-add
		}
	}
}
