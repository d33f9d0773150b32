package ops

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// op is an op that makes one device call for each tensor, and so has a blocking and an asynchronous form.
type op struct {
	use opUse
	// plan returns the step for one contiguous tensor. It waits for no rank.
	plan func(Rank, *tensor.Tensor) (step, error)
	// hasNoResult is set on a rank that only gives.
	hasNoResult bool
}

// run is the blocking form of a collective.
func run[T any](r Rank, o op, value T) (T, error) {
	result, err := apply(r, o.use, value, func(t *tensor.Tensor) (*tensor.Tensor, error) { return o.runOne(r, t) })
	if o.hasNoResult {
		var none T
		return none, err
	}
	return result, err
}

func (o op) runOne(r Rank, t *tensor.Tensor) (*tensor.Tensor, error) {
	planned, err := o.plan(r, t)
	if err != nil {
		return nil, err
	}
	return planned.run(r)
}

// step is what an op does for one tensor.
type step struct {
	call ccl.Call
	// output is the tensor that the call writes, or nil if it has none on this rank.
	output *tensor.Tensor
	// finish, if set, makes the result from the completed output.
	finish func(*tensor.Tensor) (*tensor.Tensor, error)
}

// newStep completes a call from input, which may be nil. Where the call has an output on this rank, that is a new tensor of the shape.
func newStep(r Rank, call ccl.Call, input *tensor.Tensor, shape []int) (step, error) {
	call.Comm = r.Comm()
	call.Stream = r.Stream()
	if input != nil {
		call.Send = input.Buffer()
	}
	isForRoot := call.Kind == ccl.Reduce || call.Kind == ccl.Gather
	if call.Kind == ccl.Send || (isForRoot && call.Root != call.Comm.Rank) {
		return step{call: call}, nil
	}
	output, err := r.Tensors().Empty(call.DType, shape...)
	if err != nil {
		return step{}, err
	}
	call.Recv = output.Buffer()
	return step{call: call, output: output}, nil
}

// run makes the call, waits for it, and returns its result.
func (s step) run(r Rank) (*tensor.Tensor, error) {
	device := r.Tensors().Device()
	if err := device.Enqueue(r.Context(), s.call); err != nil {
		return nil, err
	}
	if err := device.Sync(r.Context(), s.call.Stream); err != nil {
		return nil, err
	}
	return s.result()
}

// result returns that of a call which has completed, or nil if it has no output.
func (s step) result() (*tensor.Tensor, error) {
	if s.output == nil || s.finish == nil {
		return s.output, nil
	}
	return s.finish(s.output)
}
