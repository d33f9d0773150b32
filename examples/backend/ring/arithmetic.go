package ring

import (
	"unsafe"

	"github.com/allcheck/allcheck/harness/ccl"
)

type arithmetic interface {
	combine(op ccl.Op, into, other []byte)
	divide(data []byte, by int)
}

// arithmetics has the dtypes of 4 and 8 bytes. The others can be moved, but not reduced.
var arithmetics = map[ccl.DType]arithmetic{
	ccl.Int32: of[int32]{}, ccl.Uint32: of[uint32]{}, ccl.Int64: of[int64]{}, ccl.Uint64: of[uint64]{},
	ccl.Float32: of[float32]{}, ccl.Float64: of[float64]{},
}

type of[T int32 | uint32 | int64 | uint64 | float32 | float64] struct{}

func (of[T]) elements(data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

func (t of[T]) combine(op ccl.Op, into, other []byte) {
	result := t.elements(into)
	for i, value := range t.elements(other) {
		switch op {
		case ccl.Sum, ccl.Avg:
			result[i] += value
		case ccl.Prod:
			result[i] *= value
		case ccl.Max:
			result[i] = max(result[i], value)
		case ccl.Min:
			result[i] = min(result[i], value)
		}
	}
}

func (t of[T]) divide(data []byte, by int) {
	values := t.elements(data)
	for i := range values {
		values[i] /= T(by)
	}
}
