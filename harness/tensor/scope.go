// Package tensor puts a shape, strides and a dtype over a device buffer.
//
// Every tensor belongs to a [Scope], which frees them all at once.
package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Scope makes tensors in one memory of one device, and owns them. Like the device, it is used from one goroutine.
type Scope struct {
	device  ccl.Device
	at      ccl.Location
	buffers []ccl.Buffer
}

// NewScope returns a scope whose tensors live at the location: usually [ccl.Local].
func NewScope(device ccl.Device, at ccl.Location) *Scope { return &Scope{device: device, at: at} }

// Device is the device that holds the scope's tensors.
func (s *Scope) Device() ccl.Device { return s.device }

// Location is where the scope's tensors are.
func (s *Scope) Location() ccl.Location {
	if s.at == ccl.Local {
		return s.device.Info().Location
	}
	return s.at
}

// Empty returns a tensor of undefined content. No dimensions make a scalar.
func (s *Scope) Empty(dtype ccl.DType, shape ...int) (*Tensor, error) {
	size, err := byteSize(dtype, shape)
	if err != nil {
		return nil, err
	}
	buffer, err := s.device.Alloc(s.at, size)
	if err != nil {
		return nil, err
	}
	s.buffers = append(s.buffers, buffer)
	return &Tensor{scope: s, buffer: buffer, dtype: dtype, shape: slices.Clone(shape), strides: rowMajor(shape)}, nil
}

// FromBytes returns a tensor holding data: little-endian elements in row-major order.
func (s *Scope) FromBytes(dtype ccl.DType, data []byte, shape ...int) (*Tensor, error) {
	size, err := byteSize(dtype, shape)
	if err != nil {
		return nil, err
	}
	if size != len(data) {
		return nil, fmt.Errorf("shape %v holds %d elements, not %d", shape, size/dtype.Size(), len(data)/dtype.Size())
	}
	t, err := s.Empty(dtype, shape...)
	if err != nil {
		return nil, err
	}
	return t, s.device.Write(t.buffer, data)
}

// Of returns a tensor of Go numbers: one, a slice, or slices nested to any depth. The dtype
// follows the Go type, with int as int64. A shape, if given, replaces that of the nesting.
func (s *Scope) Of(values any, shape ...int) (*Tensor, error) {
	host, err := flatten(values)
	if err != nil {
		return nil, err
	}
	return s.place(host, host.dtype, shape)
}

// As is [Scope.Of] with the values converted to dtype.
func (s *Scope) As(dtype ccl.DType, values any, shape ...int) (*Tensor, error) {
	host, err := flatten(values)
	if err != nil {
		return nil, err
	}
	return s.place(host, dtype, shape)
}

// Full returns a tensor with every element set to value, a Go number.
func (s *Scope) Full(dtype ccl.DType, value any, shape ...int) (*Tensor, error) {
	size, err := byteSize(dtype, shape)
	if err != nil {
		return nil, err
	}
	element, err := Encode(dtype, value)
	if err != nil {
		return nil, err
	}
	if len(element) != dtype.Size() {
		return nil, fmt.Errorf("a fill value is one number, not %v", value)
	}
	return s.FromBytes(dtype, slices.Repeat(element, size/len(element)), shape...)
}

// place makes a tensor of the values, in their own shape unless another is given.
func (s *Scope) place(host hostValues, dtype ccl.DType, shape []int) (*Tensor, error) {
	if len(shape) == 0 {
		shape = host.shape
	}
	data, err := host.encode(dtype)
	if err != nil {
		return nil, err
	}
	return s.FromBytes(dtype, data, shape...)
}

// Free releases every tensor made so far, and returns the first error. The scope can be used again.
func (s *Scope) Free() error {
	var first error
	for _, buffer := range s.buffers {
		if err := s.device.Free(buffer); err != nil && first == nil {
			first = err
		}
	}
	s.buffers = nil
	return first
}

var errNoSuchDType = errors.New("no such dtype")

// byteSize fails for an unknown dtype, a negative length, or a size that overflows an int.
func byteSize(dtype ccl.DType, shape []int) (int, error) {
	size := dtype.Size()
	if size == 0 {
		return 0, fmt.Errorf("%w: %s", errNoSuchDType, dtype)
	}
	for _, length := range shape {
		overflows := length > 0 && size > math.MaxInt/length
		if length < 0 || overflows {
			return 0, fmt.Errorf("shape %v is out of range", shape)
		}
		size *= length
	}
	return size, nil
}

// rowMajor returns the strides of a contiguous tensor of the shape.
func rowMajor(shape []int) []int {
	strides := make([]int, len(shape))
	stride := 1
	for dim, length := range slices.Backward(shape) {
		strides[dim] = stride
		stride *= length
	}
	return strides
}
