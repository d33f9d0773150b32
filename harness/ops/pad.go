package ops

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Padding says where [Pad] adds elements. The zero value adds zeros at the end of the first dimension.
type Padding struct {
	// Dim is the dimension to lengthen. A negative one counts from the last.
	Dim int
	// Front puts the new elements before the old.
	Front bool
	// Fill is the new elements' value: a Go number, or nil for 0.
	Fill any
}

// dimOf returns false if the tensor has no such dimension.
func (p Padding) dimOf(t *tensor.Tensor) (int, bool) {
	dim, dims := p.Dim, len(t.Shape())
	if dim < 0 {
		dim += dims
	}
	return dim, dim >= 0 && dim < dims
}

// Pad lengthens each tensor in one dimension to the greatest length that any rank has there.
func Pad[T any](r Rank, value T, padding Padding) (T, error) {
	o := op{name: "pad", args: []trace.Term{term("dimension", padding.Dim)}, shape: func(t *tensor.Tensor) string {
		shape := t.Shape()
		if dim, ok := padding.dimOf(t); ok {
			shape[dim] = -1
		}
		return fmt.Sprint(shape)
	}}
	return apply(r, o, value, func(t *tensor.Tensor) (*tensor.Tensor, error) { return padding.apply(r, t) })
}

func (p Padding) apply(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) {
	dim, ok := p.dimOf(t)
	if !ok {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "pad: %s has no dimension %d", t, p.Dim)
	}
	if p.Fill == nil {
		p.Fill = 0
	}
	fill, err := tensor.Encode(t.DType(), p.Fill)
	if err != nil || len(fill) != t.DType().Size() {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "pad: the fill value is one number, not %#v", p.Fill)
	}
	shape := t.Shape()
	lengths, err := gatherLengths(r, shape[dim])
	if err != nil {
		return nil, err
	}
	data, err := t.Bytes()
	if err != nil {
		return nil, err
	}
	outer, inner, longest := product(shape[:dim]), product(shape[dim+1:]), max(slices.Max(lengths), shape[dim])
	if longest > shape[dim]+maxPadBytes/max(outer*inner*len(fill), 1) {
		return nil, fmt.Errorf("pad: %s to a length of %d would add more than %d GiB", t, longest, maxPadBytes>>30)
	}
	kept, added := shape[dim]*inner*len(fill), slices.Repeat(fill, (longest-shape[dim])*inner)
	padded := make([]byte, 0, outer*(kept+len(added)))
	for i := range outer {
		if p.Front {
			padded = append(append(padded, added...), data[i*kept:][:kept]...)
		} else {
			padded = append(append(padded, data[i*kept:][:kept]...), added...)
		}
	}
	shape[dim] = longest
	return r.Tensors().FromBytes(t.DType(), padded, shape...)
}

// maxPadBytes turns a length that a faulty backend garbled into an error, not an out-of-memory kill.
const maxPadBytes = 4 << 30

func product(lengths []int) int {
	total := 1
	for _, length := range lengths {
		total *= length
	}
	return total
}
