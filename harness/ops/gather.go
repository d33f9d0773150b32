package ops

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/govalue"
)

// Gather concatenates the ranks' tensors along the first dimension, in rank order,
// and gives every rank the result. Scalars become a vector. Shapes must agree: see [Pad].
func Gather[T any](r Rank, value T) (T, error) {
	return apply(r, op{name: "gather"}, value, func(t *tensor.Tensor) (*tensor.Tensor, error) { return gather(r, t) })
}

func gather(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) {
	shape := t.Shape()
	if len(shape) == 0 {
		shape = []int{1}
	}
	shape[0] *= r.Comm().Size
	return collective(r, ccl.Call{Kind: ccl.AllGather, Count: t.Len(), DType: t.DType()}, t, shape...)
}

// gatherLengths returns every rank's.
func gatherLengths(r Rank, own int) ([]int, error) {
	t, err := r.Tensors().Of(sealed(own))
	if err == nil {
		t, err = gather(r, t)
	}
	if err != nil {
		return nil, err
	}
	lengths, err := tensor.Values[int](t)
	for i := 0; i < len(lengths) && err == nil; i++ {
		lengths[i], err = unsealed(lengths[i])
	}
	return lengths, err
}

// GatherObjects gives every rank the values of all, in rank order. A value is
// anything that encoding/gob takes. If one rank's is not, every rank gets an error.
func GatherObjects[T any](r Rank, value T) ([]T, error) {
	if err := (op{name: "gather-objects"}).agree(r, nil); err != nil {
		return nil, err
	}
	encoded, encodeErr := govalue.Encode(value) // an encoding is never empty, so 0 bytes tells the others
	lengths, err := gatherLengths(r, len(encoded))
	switch {
	case encodeErr != nil:
		return nil, fmt.Errorf("gather-objects: %w", encodeErr)
	case err != nil:
		return nil, err
	case slices.Contains(lengths, 0):
		return nil, fmt.Errorf("gather-objects: rank %d could not encode its value", slices.Index(lengths, 0))
	}
	longest := slices.Max(lengths)
	if lengths[r.Comm().Rank] != len(encoded) {
		return nil, fmt.Errorf("gather-objects: the backend gathered the wrong lengths: %v", lengths)
	}
	t, err := r.Tensors().FromBytes(ccl.Uint8, append(encoded, make([]byte, longest-len(encoded))...), longest)
	if err == nil {
		t, err = gather(r, t)
	}
	if err != nil {
		return nil, err
	}
	all, err := t.Bytes()
	if err != nil {
		return nil, err
	}
	values := make([]T, len(lengths))
	for rank, length := range lengths {
		if values[rank], err = govalue.Decode[T](all[rank*longest:][:length]); err != nil {
			return nil, fmt.Errorf("gather-objects: the value of rank %d: %w", rank, err)
		}
	}
	return values, nil
}
