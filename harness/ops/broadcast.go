package ops

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Broadcast gives every rank the root's values. The other ranks pass tensors of the same shapes and dtypes.
func Broadcast[T any](r Rank, value T, root int) (T, error) {
	use := opUse{name: "broadcast", args: []trace.Term{term("root", root)}}
	return apply(r, use, value, func(t *tensor.Tensor) (*tensor.Tensor, error) {
		return broadcast(r, t, root, t.DType(), t.Shape()...)
	})
}

// broadcast returns a new tensor that holds the root's input. The other ranks may pass nil.
func broadcast(r Rank, input *tensor.Tensor, root int, dtype ccl.DType, shape ...int) (*tensor.Tensor, error) {
	return collective(r, ccl.Call{Kind: ccl.Broadcast, Count: product(shape), DType: dtype, Root: root}, input, shape...)
}
