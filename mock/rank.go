package mock

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Rank is one goroutine of [Run], connected to all the others. Package ops takes it.
type Rank struct {
	ctx       context.Context
	device    *device
	comm      ccl.Comm
	stream    ccl.Stream
	store     ccl.Store
	tensors   *tensor.Scope
	checker   *trace.Checker
	recorder  *trace.Recorder
	peer      *group.Peer
	unchecked bool
}

// ID is the rank's number, from 0.
func (r *Rank) ID() int { return r.comm.Rank }

// Size is the number of ranks.
func (r *Rank) Size() int { return r.comm.Size }

// Context is the one given to [Run].
func (r *Rank) Context() context.Context { return r.ctx }

// Device is the rank's mock GPU.
func (r *Rank) Device() ccl.Device { return r.tensors.Device() }

// Comm is the communicator of all ranks.
func (r *Rank) Comm() ccl.Comm { return r.comm }

// Stream is a stream for the rank's calls.
func (r *Rank) Stream() ccl.Stream { return r.stream }

// Store is shared by the ranks.
func (r *Rank) Store() ccl.Store { return r.store }

// Tensors makes tensors that are freed when the body returns.
func (r *Rank) Tensors() *tensor.Scope { return r.tensors }

// Peer is what package group's registries and rings start from.
func (r *Rank) Peer() *group.Peer { return r.peer }

// Trace returns the log of the rank's calls, which starts at the first call of this.
func (r *Rank) Trace() *trace.Log { return r.recorder.Log() }

// CheckOps turns the op checker on or off. It starts on.
func (r *Rank) CheckOps(on bool) { r.unchecked = !on }

// Checker is the op checker, or nil while that is off.
func (r *Rank) Checker() *trace.Checker {
	if r.unchecked {
		return nil
	}
	return r.checker
}
