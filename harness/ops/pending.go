package ops

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/callsite"
)

// Pending is an op that has been started. Its result can be had only from [Pending.Wait], which must be called once, on the rank's goroutine.
// The op's input must not be written or freed until then. The op checker fails a body that never waits.
//
// Starting an op waits for no other rank, unless the library does, as NCCL may in a first call. So the backend is entered before the
// op checker has compared the ranks' calls: a mismatch comes from Wait at the latest, and leaves the communicator unfit for use.
type Pending[T any] struct {
	work *work
	// assemble puts the results of the steps into the structure of the op's input.
	assemble func([]*tensor.Tensor) T
	// waitedAt is the source line of the Wait, once isWaitedFor.
	waitedAt    string
	isWaitedFor bool
}

// Wait returns the op's result when it has completed. It syncs the rank's stream, and so also waits for any op that was started later.
// A second Wait is a [ccl.ErrMisuse], as is one inside the [Group] that holds the op.
func (p *Pending[T]) Wait() (T, error) {
	var none T
	switch {
	case p == nil || p.work == nil:
		return none, ccl.Errorf(ccl.ErrMisuse, "wait: no op was started")
	case p.isWaitedFor:
		return none, ccl.Errorf(ccl.ErrMisuse, "%s, was already waited for at %s", p.work, p.waitedAt)
	case p.work.isHeld:
		return none, ccl.Errorf(ccl.ErrMisuse, "%s, is waited for inside its group, which issues it only as it ends", p.work)
	}
	p.isWaitedFor = true
	p.waitedAt = callsite.Here()
	results, err := p.work.wait()
	if err != nil {
		return none, err
	}
	return p.assemble(results), nil
}

// start is the asynchronous form of an op.
func start[T any](r Rank, o op, value T) (*Pending[T], error) {
	pending, err := prepare(r, o, value)
	if err != nil {
		return nil, err
	}
	if err := pending.work.start(); err != nil {
		return nil, err
	}
	return pending, nil
}

// prepare plans an op, and tells neither the other ranks nor the backend of it.
func prepare[T any](r Rank, o op, value T) (*Pending[T], error) {
	leaves, err := leavesOf(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.use.name, err)
	}
	planned := &work{rank: r, call: o.use.call(leaves)}
	for _, item := range leaves {
		if err := planned.addStep(o, item.tensor); err != nil {
			return nil, err
		}
	}
	// The caller may reuse its slices and maps before it waits.
	structure := withLeaves(value, tensorsOf(leaves))
	assemble := func(results []*tensor.Tensor) T {
		if o.hasNoResult {
			var none T
			return none
		}
		return withLeaves(structure, results)
	}
	return &Pending[T]{work: planned, assemble: assemble}, nil
}

func tensorsOf(leaves []leaf) []*tensor.Tensor {
	tensors := make([]*tensor.Tensor, len(leaves))
	for i, item := range leaves {
		tensors[i] = item.tensor
	}
	return tensors
}
