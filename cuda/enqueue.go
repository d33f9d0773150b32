//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Enqueue implements [ccl.Device]. It checks all the calls before it issues any, and allocates nothing for one call or two.
// If the library fails, the communicators of the calls are aborted.
func (d *device) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	// Asking for the thread costs as much as reaching the library, so timed calls have only the first of a run checked.
	if !d.isInTimedRun() {
		if err := d.checkThread(); err != nil {
			return err
		}
	}
	// The library gets the group, and the GPU's runtime the copies. Both lists start on the stack.
	group := make([]resolvedCall, 0, 2)
	copies := make([]resolvedCall, 0, 2)
	for i := range calls {
		resolved, err := d.resolve(calls[i])
		if err != nil {
			return err
		}
		resolved.position = i
		if calls[i].IsEmpty() {
			continue
		}
		if resolved.kind == ccl.Copy {
			copies = append(copies, resolved)
		} else {
			group = append(group, resolved)
		}
	}
	for i := range copies {
		if err := enqueueCopy(&copies[i]); err != nil {
			return err
		}
	}
	if len(group) == 0 {
		return nil
	}
	if err := d.beginLaunch(group); err != nil {
		return err
	}
	issued := d.issueGroup(group)
	return d.endLaunch(ctx, group, calls, issued)
}

func enqueueCopy(call *resolvedCall) error {
	bytes := C.size_t(call.count * call.dtype.Size())
	return gpuError("copy", C.ac_copy(call.recv, call.send, bytes, call.stream.native))
}

// isInTimedRun reports whether the device is among calls that are being issued back to back, and timed.
func (d *device) isInTimedRun() bool { return d.timed && d.hasPendingCalls }

// beginLaunch comes before a group is issued. It orders the group after the calls of other communicators, and marks the log.
func (d *device) beginLaunch(group []resolvedCall) error {
	if !d.hasImplicitOrder && d.capturing == nil { // a graph is ordered as it is launched
		if err := d.orderByEvents(group); err != nil {
			return err
		}
	}
	d.beginCall()
	return nil
}

// issueGroup hands the group to the library, and does nothing else.
func (d *device) issueGroup(group []resolvedCall) outcome {
	d.launches.reset()
	d.launches.add(group)
	return d.launches.issueFrom(0)
}

// endLaunch waits until a group that has been issued is on its streams. If it fails, its communicators are aborted.
// The calls are what the group was resolved from.
func (d *device) endLaunch(ctx context.Context, group []resolvedCall, calls []ccl.Call, issued outcome) error {
	d.noteLaunch(group)
	if issued.result == success {
		return nil
	}
	err := d.finishGroup(ctx, group, nameOfFailed(group, issued.failed, calls), issued.result)
	if err == nil {
		return nil
	}
	if issued.failed != wholeGroup {
		err = d.noteDefect(err, calls[issued.failed])
	}
	err = d.noteDefectOfGroup(err, group)
	// Part of a group that has failed may be running, and waiting for the rest.
	comms := make([]*comm, len(group))
	for i := range group {
		comms[i] = group[i].comm
	}
	return d.abortAfterFailure(err, comms...)
}

// noteLaunch records that the group's communicators have calls pending, or else in the graph that is being captured.
func (d *device) noteLaunch(group []resolvedCall) {
	for i := range group {
		c := group[i].comm
		switch {
		case d.capturing == nil:
			c.busyOn = group[i].stream
			d.hasPendingCalls = true
		case !slices.Contains(d.capturing.comms, c):
			d.capturing.comms = append(d.capturing.comms, c)
		}
	}
}

// finishGroup is [device.finish] for the communicator of each call, up to the first failure.
func (d *device) finishGroup(ctx context.Context, group []resolvedCall, what string, result C.ncclResult_t) error {
	for i := range group {
		if err := d.finish(ctx, group[i].comm, what, result); err != nil {
			return err
		}
	}
	return nil
}

// nameOfFailed is what a failure's message starts with. failed is the call's position among the calls, or wholeGroup.
func nameOfFailed(group []resolvedCall, failed int, calls []ccl.Call) string {
	switch {
	case len(group) == 1:
		return group[0].kind.String()
	case failed != wholeGroup:
		return fmt.Sprintf("%s, call %d of a group of %d", calls[failed], failed+1, len(calls))
	default:
		return "a group of calls"
	}
}
