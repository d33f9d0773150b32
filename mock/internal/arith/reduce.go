// Package arith is the mock's arithmetic. It follows NCCL's kernels: it takes the ranks in order, and a narrow float
// rounds to its own format after every step. It shares nothing with the code that judges results, so that each checks the other.
//
// Every loop is in plain Go. Where the processor has vector instructions, kernels do the bulk of the hottest loops and
// leave the last few elements to those; see [kernels].
package arith

import (
	"sync"
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/minifloat"
)

// A chunk stays in the L1 cache while every input is folded into it.
const chunkBytes = 8 << 10

// Reduce combines the inputs element by element, and stores the result in every output. There must be at least one input.
// All have the same length, in whole elements. An output may be one of the inputs, but must not otherwise overlap any.
func Reduce(dtype ccl.DType, op ccl.Op, inputs, outputs [][]byte) {
	if len(inputs) == 1 && op != ccl.Avg {
		for _, output := range outputs {
			copy(output, inputs[0])
		}
		return
	}
	size := len(inputs[0])
	workers := workersFor(size * len(inputs))
	if workers == 1 {
		reduceRange(dtype, op, inputs, outputs, 0, size)
		return
	}
	share := (size/workers/chunkBytes + 1) * chunkBytes
	Spread(workers, size*len(inputs), func(part int) {
		reduceRange(dtype, op, inputs, outputs, part*share, min((part+1)*share, size))
	})
}

// reduceRange is Reduce for the bytes from one offset to just before another.
func reduceRange(dtype ccl.DType, op ccl.Op, inputs, outputs [][]byte, from, to int) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	for start := from; start < to; start += chunkBytes {
		c := chunk{
			op:      op,
			inputs:  inputs,
			start:   start,
			result:  room.result[:min(chunkBytes, to-start)],
			scratch: room,
		}
		folders[dtype](c)
		for _, output := range outputs {
			copy(output[start:], c.result)
		}
	}
}

// A chunk is one part of a reduction: as many bytes of each input as the result has, from the offset start.
type chunk struct {
	op      ccl.Op
	inputs  [][]byte
	start   int
	result  []byte
	scratch *scratch
}

// input returns the chunk's part of one rank's input.
func (c chunk) input(rank int) []byte { return c.inputs[rank][c.start:][:len(c.result)] }

// scratch is the working memory for one chunk at a time.
type scratch struct {
	result [chunkBytes]byte
	// scaled holds an input of an average, after it has been scaled.
	scaled [chunkBytes]byte
	// wideTotal and wideInput hold 16-bit floats as float32.
	wideTotal, wideInput [chunkBytes / 2]float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// folders has, for each dtype, the function that sets a chunk's result.
var folders = [...]func(chunk){
	ccl.Int8:       foldIntegers[int8],
	ccl.Uint8:      foldIntegers[uint8],
	ccl.Int32:      foldIntegers[int32],
	ccl.Uint32:     foldIntegers[uint32],
	ccl.Int64:      foldIntegers[int64],
	ccl.Uint64:     foldIntegers[uint64],
	ccl.Float32:    foldFloats[float32],
	ccl.Float64:    foldFloats[float64],
	ccl.Float16:    float16.fold,
	ccl.BFloat16:   bfloat16.fold,
	ccl.Float8E4M3: newFP8(minifloat.E4M3).fold,
	ccl.Float8E5M2: newFP8(minifloat.E5M2).fold,
}

type (
	integer interface {
		int8 | uint8 | int32 | uint32 | int64 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// elements returns the same memory as elements.
func elements[T number | uint16](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/sizeOf[T]())
}

// bytesOf is the opposite of elements.
func bytesOf[T number | uint16](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

func sizeOf[T number | uint16]() int { return int(unsafe.Sizeof(T(0))) }
