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

// maxPadBytes turns a length that a faulty backend garbled into an error, not an out-of-memory kill.
const maxPadBytes = 4 << 30

// Pad lengthens each tensor in one dimension to the greatest length that any rank has there.
// The ranks' shapes must agree in the other dimensions. It refuses to add more than 4 GiB to a tensor.
func Pad[T any](r Rank, value T, padding Padding) (T, error) {
	use := opUse{name: "pad", args: []trace.Term{term("dimension", padding.Dim)}, agreedShape: padding.otherDimensions}
	return apply(r, use, value, func(t *tensor.Tensor) (*tensor.Tensor, error) {
		return padding.pad(r, t)
	})
}

// dimOf returns the dimension to lengthen, counted from the first, or false if the tensor has no such dimension.
func (p Padding) dimOf(t *tensor.Tensor) (dim int, exists bool) {
	dims := len(t.Shape())
	dim = p.Dim
	if dim < 0 {
		dim += dims
	}
	return dim, dim >= 0 && dim < dims
}

// otherDimensions returns the tensor's shape, with -1 for the dimension to lengthen.
func (p Padding) otherDimensions(t *tensor.Tensor) []int {
	shape := t.Shape()
	if dim, exists := p.dimOf(t); exists {
		shape[dim] = -1
	}
	return shape
}

// fillElement returns the fill value as one element of the dtype.
func (p Padding) fillElement(dtype ccl.DType) ([]byte, error) {
	fill := p.Fill
	if fill == nil {
		fill = 0
	}
	element, err := tensor.Encode(dtype, fill)
	if err != nil || len(element) != dtype.Size() {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "pad: the fill value is one number, not %#v", fill)
	}
	return element, nil
}

func (p Padding) pad(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) {
	dim, exists := p.dimOf(t)
	if !exists {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "pad: %s has no dimension %d", t, p.Dim)
	}
	fill, err := p.fillElement(t.DType())
	if err != nil {
		return nil, err
	}
	shape := t.Shape()
	length := shape[dim]
	lengths, err := gatherLengths(r, length)
	if err != nil {
		return nil, err
	}
	longest := max(slices.Max(lengths), length)
	data, err := t.Bytes()
	if err != nil {
		return nil, err
	}

	// The data is rows, one for each index of the dimensions before dim. Each step along dim is stepElements of a row.
	rows := product(shape[:dim])
	stepElements := product(shape[dim+1:])
	addedSteps := longest - length
	if addedSteps > maxPadBytes/max(rows*stepElements*len(fill), 1) {
		return nil, fmt.Errorf("pad: %s to a length of %d would add more than %d GiB", t, longest, maxPadBytes>>30)
	}
	added := slices.Repeat(fill, addedSteps*stepElements)
	rowBytes := length * stepElements * len(fill)
	padded := make([]byte, 0, rows*(rowBytes+len(added)))
	for i := range rows {
		row := data[i*rowBytes : (i+1)*rowBytes]
		if p.Front {
			padded = append(padded, added...)
			padded = append(padded, row...)
		} else {
			padded = append(padded, row...)
			padded = append(padded, added...)
		}
	}
	shape[dim] = longest
	return r.Tensors().FromBytes(t.DType(), padded, shape...)
}
