package ops

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Broadcast gives every rank the root's values. The other ranks pass tensors of the same shapes and dtypes.
func Broadcast[T any](r Rank, value T, root int) (T, error) { return run(r, broadcastOp(root), value) }

// BroadcastAsync starts a [Broadcast].
func BroadcastAsync[T any](r Rank, value T, root int) (*Pending[T], error) {
	return start(r, broadcastOp(root), value)
}

func broadcastOp(root int) op {
	use := opUse{name: "broadcast", args: []trace.Term{term("root", root)}}
	return op{use: use, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		return broadcastStep(r, t, root, t.DType(), t.Shape())
	}}
}

func broadcastStep(r Rank, input *tensor.Tensor, root int, dtype ccl.DType, shape []int) (step, error) {
	return newStep(r, ccl.Call{Kind: ccl.Broadcast, Count: product(shape), DType: dtype, Root: root}, input, shape)
}

// broadcast returns a new tensor that holds the root's input. The other ranks may pass nil.
func broadcast(r Rank, input *tensor.Tensor, root int, dtype ccl.DType, shape ...int) (*tensor.Tensor, error) {
	planned, err := broadcastStep(r, input, root, dtype, shape)
	if err != nil {
		return nil, err
	}
	return planned.run(r)
}
