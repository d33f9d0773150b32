package tensor

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// hostValues is Go numbers, or a tensor's elements, in row-major order.
type hostValues struct {
	dtype   ccl.DType
	shape   []int
	numbers []number
}

var dtypeOfKind = map[reflect.Kind]ccl.DType{
	reflect.Int8:    ccl.Int8,
	reflect.Uint8:   ccl.Uint8,
	reflect.Int32:   ccl.Int32,
	reflect.Uint32:  ccl.Uint32,
	reflect.Int64:   ccl.Int64,
	reflect.Uint64:  ccl.Uint64,
	reflect.Int:     ccl.Int64,
	reflect.Uint:    ccl.Uint64,
	reflect.Float32: ccl.Float32,
	reflect.Float64: ccl.Float64,
}

// Encode returns Go numbers, as [Scope.Of] takes them, as little-endian elements of dtype.
// Floats round to nearest; integers truncate toward zero and wrap.
func Encode(dtype ccl.DType, values any) ([]byte, error) {
	host, err := flatten(values)
	if err != nil {
		return nil, err
	}
	return host.encode(dtype)
}

func (h hostValues) encode(dtype ccl.DType) ([]byte, error) {
	if dtype.Size() == 0 {
		return nil, fmt.Errorf("%w: %s", errNoSuchDType, dtype)
	}
	data := make([]byte, 0, len(h.numbers)*dtype.Size())
	for _, n := range h.numbers {
		data = appendEncoded(data, dtype, n)
	}
	return data, nil
}

// flatten takes a tensor, a Go number, or slices and arrays of numbers nested to any depth.
func flatten(values any) (hostValues, error) {
	if t, isTensor := values.(*Tensor); isTensor && t != nil {
		return t.read()
	}
	value := reflect.ValueOf(values)
	if !value.IsValid() {
		return hostValues{}, fmt.Errorf("want numbers or slices of them, not %v", values)
	}
	shape, element := shapeOf(value)
	dtype, isNumber := dtypeOfKind[element]
	if !isNumber {
		return hostValues{}, fmt.Errorf("want numbers or slices of them, not %T", values)
	}
	host := hostValues{dtype: dtype, shape: shape}
	err := host.collect(value, shape)
	return host, err
}

// shapeOf returns the length of the first row at each level of nesting, and the kind of what the innermost rows hold.
func shapeOf(value reflect.Value) (shape []int, element reflect.Kind) {
	typ := value.Type()
	for typ.Kind() == reflect.Slice || typ.Kind() == reflect.Array {
		length := 0
		if !slices.Contains(shape, 0) { // an empty row has no first row within it
			length = value.Len()
		}
		if length > 0 {
			value = value.Index(0)
		}
		shape = append(shape, length)
		typ = typ.Elem()
	}
	return shape, typ.Kind()
}

// collect appends the numbers in value, and fails unless it has the shape.
func (h *hostValues) collect(value reflect.Value, shape []int) error {
	switch {
	case value.CanInt():
		h.numbers = append(h.numbers, fromInt(value.Int()))
	case value.CanUint():
		h.numbers = append(h.numbers, fromUint(value.Uint()))
	case value.CanFloat():
		h.numbers = append(h.numbers, fromFloat(value.Float()))
	case value.Len() != shape[0]:
		return fmt.Errorf("the rows are ragged: one has %d elements and another %d", shape[0], value.Len())
	default:
		h.numbers = slices.Grow(h.numbers, shape[0])
		for i := range shape[0] {
			if err := h.collect(value.Index(i), shape[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// read copies the tensor's elements to the host.
func (t *Tensor) read() (hostValues, error) {
	data, err := t.Bytes()
	if err != nil {
		return hostValues{}, err
	}
	host := hostValues{dtype: t.dtype, shape: t.shape, numbers: make([]number, t.Len())}
	for i := range host.numbers {
		host.numbers[i] = decode(t.dtype, data, i)
	}
	return host, nil
}
