//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// callType is what decides whether the library refuses a call.
type callType struct {
	kind  ccl.Kind
	dtype ccl.DType
	op    ccl.Op
	// hasPreMul is set only for a sum.
	hasPreMul bool
}

// isRefused reports whether the library refuses such a call. It asks the library itself, once,
// so that a build in which the defect is mended has such calls checked like any others.
func (d *device) isRefused(ctx context.Context, known knownDefect, call ccl.Call) (bool, error) {
	key := callType{kind: call.Kind, dtype: call.DType, op: call.Op, hasPreMul: call.PreMul != ccl.PreMul{}}
	if _, isTried := d.refusals[key]; !isTried {
		if err := d.tryTriggers(ctx); err != nil {
			return false, fmt.Errorf("trying whether %s: %w", known.what, err)
		}
	}
	return d.refusals[key], nil
}

// tryTriggers makes each type of call that a known defect may have refused, and records which are refused as an invalid argument.
// Any other failure is an error. The communicator is one of its own, and blocks: one that does not is of no use after a refusal.
func (d *device) tryTriggers(ctx context.Context) error {
	id, err := d.NewID()
	if err != nil {
		return err
	}
	const rank, size = 0, 1
	handle, err := d.connect(ctx, id, rank, size, ccl.CommConfig{Blocking: true})
	if err != nil {
		return err
	}
	operand := d.scratch.Slice(0, scratchSlotSize)
	for _, key := range reductionTypes() {
		call := ccl.Call{
			Kind: key.kind, DType: key.dtype, Op: key.op, Count: 1,
			Comm: handle, Stream: d.staging, Send: operand, Recv: operand,
		}
		if key.hasPreMul {
			call.PreMul.Handle = 1 // which stands for one, until the call is tried
		}
		mayRefuse := func(known knownDefect) bool { return known.mayRefuse(call) }
		if !slices.ContainsFunc(d.defects, mayRefuse) || key.hasPreMul && !d.info.Capabilities.Has(ccl.PreMulSum) {
			continue
		}
		d.refusals[key], err = d.tryCall(ctx, call)
		if err != nil {
			return errors.Join(err, d.Abort(handle))
		}
	}
	return d.Destroy(ctx, handle)
}

// tryCall makes a call and waits for it. Unlike Enqueue, it does not abort the communicator after a refusal.
func (d *device) tryCall(ctx context.Context, call ccl.Call) (isRefused bool, err error) {
	if call.PreMul != (ccl.PreMul{}) {
		ops := preMuls{device: d}
		call.PreMul, err = ops.FromHost(call.Comm, call.DType, make([]byte, call.DType.Size()))
		if err != nil {
			return false, err
		}
		defer func() { err = errors.Join(err, ops.Destroy(call.PreMul)) }()
	}
	resolved, err := d.resolve(call)
	if err != nil {
		return false, err
	}
	d.beginCall()
	result := d.issueGroup([]resolvedCall{resolved}).result
	if result == C.AC_NCCL_INVALID_ARGUMENT {
		return true, nil
	}
	if err := d.finish(ctx, resolved.comm, call.String(), result); err != nil {
		return false, err
	}
	return false, d.Sync(ctx, call.Stream)
}

// reductionTypes lists every type of call that reduces.
func reductionTypes() (types []callType) {
	for _, kind := range []ccl.Kind{ccl.AllReduce, ccl.Reduce, ccl.ReduceScatter} {
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				types = append(types, callType{kind: kind, dtype: dtype, op: op})
			}
			types = append(types, callType{kind: kind, dtype: dtype, op: ccl.Sum, hasPreMul: true})
		}
	}
	return types
}
