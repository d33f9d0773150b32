//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

type callType struct {
	kind  ccl.Kind
	dtype ccl.DType
	op    ccl.Op
}

// isRefused asks the library itself, so that a build in which the defect is mended has such calls checked like any others.
func (d *device) isRefused(ctx context.Context, known knownDefect, call ccl.Call) (bool, error) {
	key := callType{call.Kind, call.DType, call.Op}
	if _, isTried := d.refusals[key]; !isTried {
		if err := d.tryTriggers(ctx, known); err != nil {
			return false, fmt.Errorf("trying whether %s: %w", known.what, err)
		}
	}
	return d.refusals[key], nil
}

// tryTriggers makes each type of call that triggers the defect, and records which are refused as an invalid argument.
// Any other failure is an error. The communicator is one of its own, and blocks: one that does not is of no use after a refusal.
func (d *device) tryTriggers(ctx context.Context, known knownDefect) error {
	id, err := d.NewID()
	if err != nil {
		return err
	}
	handle, err := d.connect(ctx, id, 0, 1, true)
	if err != nil {
		return err
	}
	for _, key := range reductionTypes() {
		call := ccl.Call{
			Kind: key.kind, DType: key.dtype, Op: key.op, Count: 1, Comm: handle, Stream: d.staging,
			Send: d.scratch.Slice(0, scratchSlotSize), Recv: d.scratch.Slice(0, scratchSlotSize),
		}
		if !known.strikes(call) {
			continue
		}
		if d.refusals[key], err = d.tryCall(ctx, call); err != nil {
			return errors.Join(err, d.Abort(handle))
		}
	}
	return d.Destroy(ctx, handle)
}

func (d *device) tryCall(ctx context.Context, call ccl.Call) (isRefused bool, err error) {
	r, err := d.resolve(call)
	if err != nil {
		return false, err
	}
	d.beginCall()
	result := d.issueGroup([]resolved{r}).result
	if result == C.AC_NCCL_INVALID_ARGUMENT {
		return true, nil
	}
	if err := d.finish(ctx, r.comm, call.String(), result); err != nil {
		return false, err
	}
	return false, d.Sync(ctx, call.Stream)
}

func reductionTypes() (types []callType) {
	for _, kind := range []ccl.Kind{ccl.AllReduce, ccl.Reduce, ccl.ReduceScatter} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				types = append(types, callType{kind, dtype, op})
			}
		}
	}
	return types
}
