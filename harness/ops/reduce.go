package ops

import (
	"math"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Reduction says how [Reduce], [ReduceTo] and [ReduceScatter] combine the ranks' elements.
type Reduction struct {
	op    ccl.Op
	scale float64
}

var (
	// Sum adds the ranks' elements. Integers wrap.
	Sum = Reduction{op: ccl.Sum, scale: 1}
	// Mean divides the sum by the number of ranks; for integers, toward zero.
	Mean = Reduction{op: ccl.Avg, scale: 1}
	// Product multiplies the ranks' elements. Integers wrap.
	Product = Reduction{op: ccl.Prod, scale: 1}
	// Max takes the greatest of the ranks' elements.
	Max = Reduction{op: ccl.Max, scale: 1}
	// Min takes the least of the ranks' elements.
	Min = Reduction{op: ccl.Min, scale: 1}
)

// Times returns the reduction with its result multiplied by scale. That is done in float64, then converted to the dtype.
func (how Reduction) Times(scale float64) Reduction {
	how.scale *= scale
	return how
}

func (how Reduction) terms() []trace.Term {
	name := how.op.String()
	if how.op == ccl.Avg {
		name = "mean"
	}
	return []trace.Term{term("op", name), term("scale", how.scale)}
}

// Reduce combines the ranks' tensors element by element, and gives every rank the result. Shapes and dtypes must agree.
func Reduce[T any](r Rank, value T, how Reduction) (T, error) { return run(r, reduceOp(how), value) }

// ReduceAsync starts a [Reduce].
func ReduceAsync[T any](r Rank, value T, how Reduction) (*Pending[T], error) {
	return start(r, reduceOp(how), value)
}

// ReduceTo is a [Reduce] whose result only the root gets. The other ranks get the zero T.
func ReduceTo[T any](r Rank, value T, how Reduction, root int) (T, error) {
	return run(r, reduceToOp(r, how, root), value)
}

// ReduceToAsync starts a [ReduceTo].
func ReduceToAsync[T any](r Rank, value T, how Reduction, root int) (*Pending[T], error) {
	return start(r, reduceToOp(r, how, root), value)
}

// ReduceScatter is a [Reduce] whose result is cut along the first dimension into one equal block for each rank.
// Rank i gets block i. The first dimension must be a multiple of the number of ranks.
func ReduceScatter[T any](r Rank, value T, how Reduction) (T, error) {
	return run(r, reduceScatterOp(how), value)
}

// ReduceScatterAsync starts a [ReduceScatter].
func ReduceScatterAsync[T any](r Rank, value T, how Reduction) (*Pending[T], error) {
	return start(r, reduceScatterOp(how), value)
}

func reduceOp(how Reduction) op {
	use := opUse{name: "reduce", args: how.terms()}
	return op{use: use, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		return how.plan(r, use, ccl.Call{Kind: ccl.AllReduce}, t, t.Shape())
	}}
}

func reduceToOp(r Rank, how Reduction, root int) op {
	use := opUse{name: "reduce-to", args: append(how.terms(), term("root", root))}
	return op{use: use, hasNoResult: r.Comm().Rank != root, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		return how.plan(r, use, ccl.Call{Kind: ccl.Reduce, Root: root}, t, t.Shape())
	}}
}

func reduceScatterOp(how Reduction) op {
	use := opUse{name: "reduce-scatter", args: how.terms()}
	return op{use: use, plan: func(r Rank, t *tensor.Tensor) (step, error) {
		block, err := blockShape(r, use, t)
		if err != nil {
			return step{}, err
		}
		return how.plan(r, use, ccl.Call{Kind: ccl.ReduceScatter}, t, block)
	}}
}

// plan completes a reducing call from t into a result of the shape. Where the device has no average of the dtype, it makes one from a sum.
func (how Reduction) plan(r Rank, use opUse, call ccl.Call, t *tensor.Tensor, shape []int) (step, error) {
	if math.IsNaN(how.scale) || math.IsInf(how.scale, 0) {
		return step{}, ccl.Errorf(ccl.ErrInvalidArgument, "%s: the scale is %v, want a finite number", use.name, how.scale)
	}
	call.Count = product(shape)
	call.DType = t.DType()
	call.Op = how.op
	divisor := 1
	if how.op == ccl.Avg && !r.Tensors().Device().Info().Capabilities.Has(ccl.Reduction{DType: t.DType(), Op: ccl.Avg}) {
		call.Op = ccl.Sum
		divisor = r.Comm().Size
	}
	planned, err := newStep(r, call, t, shape)
	planned.finish = func(reduced *tensor.Tensor) (*tensor.Tensor, error) {
		result, err := divide(r, reduced, divisor)
		if err != nil || how.scale == 1 {
			return result, err
		}
		return transform(r, result, func(element float64) float64 { return element * how.scale })
	}
	return planned, err
}

// divide rounds floats, and truncates integers toward zero.
func divide(r Rank, t *tensor.Tensor, divisor int) (*tensor.Tensor, error) {
	switch {
	case divisor == 1:
		return t, nil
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
