package ops

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/govalue"
)

// Gather concatenates the ranks' tensors along the first dimension, in rank order,
// and gives every rank the result. Scalars become a vector. Shapes must agree: see [Pad].
func Gather[T any](r Rank, value T) (T, error) { return run(r, gatherOp(), value) }

// GatherAsync starts a [Gather].
func GatherAsync[T any](r Rank, value T) (*Pending[T], error) { return start(r, gatherOp(), value) }

// GatherTo is a [Gather] whose result only the root gets. The other ranks get the zero T.
func GatherTo[T any](r Rank, value T, root int) (T, error) { return run(r, gatherToOp(r, root), value) }

// GatherToAsync starts a [GatherTo].
func GatherToAsync[T any](r Rank, value T, root int) (*Pending[T], error) {
	return start(r, gatherToOp(r, root), value)
}

func gatherOp() op {
	return op{use: opUse{name: "gather"}, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		return newStep(r, ccl.Call{Kind: ccl.AllGather, Count: t.Len(), DType: t.DType()}, t, gatheredShape(r, t))
	}}
}

func gatherToOp(r Rank, root int) op {
	return op{
		use:         opUse{name: "gather-to", args: []trace.Term{term("root", root)}},
		hasNoResult: r.Comm().Rank != root,
		plan: func(r Rank, t *tensor.Tensor) (step, error) {
			return newStep(r, ccl.Call{Kind: ccl.Gather, Count: t.Len(), DType: t.DType(), Root: root}, t, gatheredShape(r, t))
		},
	}
}

func gatheredShape(r Rank, t *tensor.Tensor) []int {
	shape := t.Shape()
	if len(shape) == 0 {
		shape = []int{1}
	}
	shape[0] *= r.Comm().Size
	return shape
}

// gather gathers one contiguous tensor, unknown to the checker.
func gather(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) { return gatherOp().runOne(r, t) }

// GatherObjects gives every rank the values of all, in rank order. A value is
// anything that encoding/gob takes. If one rank's is not, every rank gets an error.
func GatherObjects[T any](r Rank, value T) ([]T, error) {
	use := opUse{name: "gather-objects"}
	if err := use.agree(r, nil); err != nil {
		return nil, err
	}
	// A rank that cannot encode its value still takes part. An encoding is never empty, so its 0 bytes tell the others.
	encoded, encodeErr := govalue.Encode(value)
	lengths, err := gatherLengths(r, len(encoded))
	switch {
	case encodeErr != nil:
		return nil, fmt.Errorf("gather-objects: %w", encodeErr)
	case err != nil:
		return nil, err
	case slices.Contains(lengths, 0):
		return nil, fmt.Errorf("gather-objects: rank %d could not encode its value", slices.Index(lengths, 0))
	case lengths[r.Comm().Rank] != len(encoded):
		return nil, fmt.Errorf("gather-objects: the backend gathered the wrong lengths: %v", lengths)
	}
	encodings, err := gatherBytes(r, encoded, lengths)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(encodings))
	for rank, encoding := range encodings {
		values[rank], err = govalue.Decode[T](encoding)
		if err != nil {
			return nil, fmt.Errorf("gather-objects: the value of rank %d: %w", rank, err)
		}
	}
	return values, nil
}

// gatherBytes returns every rank's bytes, given how many each has.
func gatherBytes(r Rank, own []byte, lengths []int) ([][]byte, error) {
	longest := slices.Max(lengths)
	padded := make([]byte, longest)
	copy(padded, own)
	input, err := r.Tensors().FromBytes(ccl.Uint8, padded, longest)
	if err != nil {
		return nil, err
	}
	output, err := gather(r, input)
	if err != nil {
		return nil, err
	}
	all, err := output.Bytes()
	if err != nil {
		return nil, err
	}
	byRank := make([][]byte, len(lengths))
	for rank, length := range lengths {
		start := rank * longest
		byRank[rank] = all[start : start+length]
	}
	return byRank, nil
}
