package arith

import "github.com/allcheck/allcheck/harness/ccl"

// vectorBytes is the size of a vector. A kernel takes only whole ones.
const vectorBytes = 32

// kernels are the vector versions of some plain loops. Each gives the same results as its loop, but perhaps
// for which NaN. Any may be nil.
type kernels struct {
	int8, uint8, int32, uint32, int64, uint64, float32, float64 typeKernels
	float16, bfloat16                                           conversionKernels
}

// typeKernels are those for one Go type. They take its elements as bytes.
type typeKernels struct {
	// combine has one for each op but the average.
	combine [ccl.Avg]func(total, input []byte)
	scale   func(into, from []byte, factor float64)
}

// conversionKernels are those for one 16-bit float format.
type conversionKernels struct {
	widen  func(into []float32, from []uint16)
	narrow func(into []uint16, from []float32)
}

// vector holds the kernels that this processor can run.
var vector = processorKernels()

func kernelsFor[T number]() *typeKernels {
	switch any(T(0)).(type) {
	case int8:
		return &vector.int8
	case uint8:
		return &vector.uint8
	case int32:
		return &vector.int32
	case uint32:
		return &vector.uint32
	case int64:
		return &vector.int64
	case uint64:
		return &vector.uint64
	case float32:
		return &vector.float32
	default:
		return &vector.float64
	}
}

// wholeVectors rounds a number of elements down to what fills whole vectors.
func wholeVectors[T number](count int) int { return count - count%(vectorBytes/sizeOf[T]()) }

// inBulk runs a combining kernel on as many of the first elements as it takes, and returns how many that is.
func inBulk[T number](kernel func(total, input []byte), total, input []T) int {
	if kernel == nil {
		return 0
	}
	count := wholeVectors[T](len(total))
	kernel(bytesOf(total[:count]), bytesOf(input[:count]))
	return count
}
