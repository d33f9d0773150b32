package ops

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Scatter cuts the root's tensors along the first dimension into one equal block for each rank, and gives rank i block i.
// The first dimension must be a multiple of the number of ranks. The other ranks pass tensors of the same shapes and dtypes as the root's.
func Scatter[T any](r Rank, value T, root int) (T, error) { return run(r, scatterOp(root), value) }

// ScatterAsync starts a [Scatter].
func ScatterAsync[T any](r Rank, value T, root int) (*Pending[T], error) {
	return start(r, scatterOp(root), value)
}

// AllToAll cuts each rank's tensors as [Scatter] does. Block j of rank i's result is block i of rank j's tensor.
// Shapes and dtypes must agree, and the result has the same.
func AllToAll[T any](r Rank, value T) (T, error) { return run(r, allToAllOp(), value) }

// AllToAllAsync starts an [AllToAll].
func AllToAllAsync[T any](r Rank, value T) (*Pending[T], error) { return start(r, allToAllOp(), value) }

func scatterOp(root int) op {
	use := opUse{name: "scatter", args: []trace.Term{term("root", root)}}
	return op{use: use, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		block, err := blockShape(r, use, t)
		if err != nil {
			return step{}, err
		}
		return newStep(r, ccl.Call{Kind: ccl.Scatter, Count: product(block), DType: t.DType(), Root: root}, t, block)
	}}
}

func allToAllOp() op {
	use := opUse{name: "all-to-all"}
	return op{use: use, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		block, err := blockShape(r, use, t)
		if err != nil {
			return step{}, err
		}
		return newStep(r, ccl.Call{Kind: ccl.AllToAll, Count: product(block), DType: t.DType()}, t, t.Shape())
	}}
}

// blockShape returns the shape of one rank's block of t, and fails unless t can be cut into equal ones.
func blockShape(r Rank, use opUse, t *tensor.Tensor) ([]int, error) {
	shape := t.Shape()
	ranks := r.Comm().Size
	switch {
	case len(shape) == 0:
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "%s: %s is a scalar, want a first dimension to cut into blocks", use.name, t)
	case shape[0]%ranks != 0:
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "%s: the first dimension of %s is not a multiple of the %d ranks", use.name, t, ranks)
	}
	shape[0] /= ranks
	return shape, nil
}
