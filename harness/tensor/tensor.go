package tensor

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Tensor is a view of a device buffer. It is valid until its scope is freed.
type Tensor struct {
	scope   *Scope
	buffer  ccl.Buffer
	dtype   ccl.DType
	shape   []int
	strides []int
}

// DType is the element type.
func (t *Tensor) DType() ccl.DType { return t.dtype }

// Shape is the length of each dimension.
func (t *Tensor) Shape() []int { return append([]int{}, t.shape...) }

// Strides is the distance, in elements, between neighbours in each dimension.
func (t *Tensor) Strides() []int { return slices.Clone(t.strides) }

// Len is the number of elements.
func (t *Tensor) Len() int { return t.buffer.Size / t.dtype.Size() }

// Location is where the elements are.
func (t *Tensor) Location() ccl.Location { return t.buffer.Location }

// Buffer is the memory under the tensor. It is in row-major order only if the tensor [Tensor.IsContiguous].
func (t *Tensor) Buffer() ccl.Buffer { return t.buffer }

// String gives the dtype and shape, as in "float32[2 3]".
func (t *Tensor) String() string { return fmt.Sprintf("%s%v", t.dtype, t.shape) }

// GomegaString keeps the device's internals out of failure messages.
func (t *Tensor) GomegaString() string { return fmt.Sprintf("%s on %s", t, t.Location()) }

// Transpose returns a view with two dimensions swapped. It panics if there are no such dimensions.
func (t *Tensor) Transpose(a, b int) *Tensor {
	view := *t
	view.shape, view.strides = t.Shape(), t.Strides()
	view.shape[a], view.shape[b] = t.shape[b], t.shape[a]
	view.strides[a], view.strides[b] = t.strides[b], t.strides[a]
	return &view
}

// IsContiguous reports whether the elements lie in row-major order.
func (t *Tensor) IsContiguous() bool {
	if t.Len() == 0 {
		return true
	}
	for dim, stride := range rowMajor(t.shape) {
		if t.shape[dim] > 1 && t.strides[dim] != stride {
			return false
		}
	}
	return true
}

// Contiguous returns t if it is contiguous, and otherwise a copy, in the same scope, that is.
func (t *Tensor) Contiguous() (*Tensor, error) {
	if t.IsContiguous() {
		return t, nil
	}
	data, err := t.Bytes()
	if err != nil {
		return nil, err
	}
	return t.scope.FromBytes(t.dtype, data, t.shape...)
}

// Bytes reads the elements in row-major order. Sync first any stream that writes them.
func (t *Tensor) Bytes() ([]byte, error) {
	stored := make([]byte, t.buffer.Size)
	if err := t.scope.device.Read(t.buffer, stored); err != nil {
		return nil, err
	}
	if t.IsContiguous() {
		return stored, nil
	}
	size := t.dtype.Size()
	ordered := make([]byte, 0, len(stored))
	for i := range t.Len() {
		offset := t.storedPlace(i) * size
		ordered = append(ordered, stored[offset:offset+size]...)
	}
	return ordered, nil
}

// storedPlace returns where in the buffer, in elements, the one lies that has this place in row-major order.
func (t *Tensor) storedPlace(flat int) int {
	place := 0
	for dim, length := range slices.Backward(t.shape) {
		place += flat % length * t.strides[dim]
		flat /= length
	}
	return place
}

// Number is a Go type that a tensor's elements can be read as.
type Number interface {
	~int | ~int8 | ~uint8 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Values reads the elements in row-major order, converted as Go converts numbers.
func Values[T Number](t *Tensor) ([]T, error) {
	data, err := t.Bytes()
	if err != nil {
		return nil, err
	}
	values := make([]T, t.Len())
	for i := range values {
		values[i] = convert[T](decode(t.dtype, data, i))
	}
	return values, nil
}
