package ops

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Reduction says how [Reduce] combines the ranks' elements.
type Reduction struct {
	op    ccl.Op
	scale float64
}

var (
	// Sum adds the ranks' elements. Integers wrap.
	Sum = Reduction{op: ccl.Sum, scale: 1}
	// Mean divides the sum by the number of ranks; for integers, toward zero.
	Mean = Reduction{op: ccl.Avg, scale: 1}
)

// Times returns the reduction with its result multiplied by scale. That is done in float64, then converted to the dtype.
func (how Reduction) Times(scale float64) Reduction {
	how.scale *= scale
	return how
}

func (how Reduction) terms() []trace.Term {
	name := "sum"
	if how.op == ccl.Avg {
		name = "mean"
	}
	return []trace.Term{term("op", name), term("scale", how.scale)}
}

// Reduce combines the ranks' tensors element by element, and gives every rank the result. Shapes and dtypes must agree.
func Reduce[T any](r Rank, value T, how Reduction) (T, error) {
	return apply(r, opUse{name: "reduce", args: how.terms()}, value, func(t *tensor.Tensor) (*tensor.Tensor, error) {
		return how.reduce(r, t)
	})
}

func (how Reduction) reduce(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) {
	if math.IsNaN(how.scale) || math.IsInf(how.scale, 0) {
		return nil, ccl.Errorf(ccl.ErrInvalidArgument, "reduce: the scale is %v, want a finite number", how.scale)
	}
	result, err := allReduce(r, t, how.op)
	if err != nil || how.scale == 1 {
		return result, err
	}
	return transform(r, result, func(element float64) float64 { return element * how.scale })
}

// allReduce makes an average, where the device has none of the dtype, from a sum.
func allReduce(r Rank, t *tensor.Tensor, op ccl.Op) (*tensor.Tensor, error) {
	call := ccl.Call{Kind: ccl.AllReduce, Count: t.Len(), DType: t.DType(), Op: op}
	if op != ccl.Avg || r.Tensors().Device().Info().Capabilities.Has(ccl.Reduction{DType: t.DType(), Op: op}) {
		return collective(r, call, t, t.Shape()...)
	}
	call.Op = ccl.Sum
	sum, err := collective(r, call, t, t.Shape()...)
	if err != nil || r.Comm().Size == 1 {
		return sum, err
	}
	return divide(r, sum, r.Comm().Size)
}

// divide rounds floats, and truncates integers toward zero.
func divide(r Rank, t *tensor.Tensor, divisor int) (*tensor.Tensor, error) {
	switch {
	case t.DType().IsFloat():
		return transform(r, t, func(element float64) float64 { return element / float64(divisor) })
	case t.DType() == ccl.Uint64:
		return transform(r, t, func(element uint64) uint64 { return element / uint64(divisor) })
	default:
		return transform(r, t, func(element int64) int64 { return element / int64(divisor) })
	}
}

// transform returns a new tensor like t, with each element changed on the host as a T.
func transform[T tensor.Number](r Rank, t *tensor.Tensor, change func(T) T) (*tensor.Tensor, error) {
	elements, err := tensor.Values[T](t)
	if err != nil {
		return nil, err
	}
	for i, element := range elements {
		elements[i] = change(element)
	}
	data, err := tensor.Encode(t.DType(), elements)
	if err != nil {
		return nil, err
	}
	return r.Tensors().FromBytes(t.DType(), data, t.Shape()...)
}
