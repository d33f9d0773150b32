//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"errors"
	"os"
	"slices"
)

// Kernels of different communicators may deadlock unless every GPU starts them in one order. NCCL's guide, in "Using multiple
// NCCL communicators concurrently", gives two ways to keep the order in which they were issued: events, and from 2.26 a variable.

const (
	implicitOrderVariable = "NCCL_LAUNCH_ORDER_IMPLICIT"
	implicitOrderVersion  = 22600
)

// useImplicitOrder has the library keep the order, which lets the kernels overlap, and reports whether it will.
// It leaves the variable alone where the user has set it, and where calls are timed.
func useImplicitOrder(l library, timed bool) bool {
	if l.version < implicitOrderVersion || isHIP() {
		return false
	}
	if value := ncclVariable(implicitOrderVariable); value != "" || timed {
		return value == "1"
	}
	return os.Setenv(implicitOrderVariable, "1") == nil
}

// orderByEvents holds a group back until the pending calls of all other communicators are over.
func (d *device) orderByEvents(group []resolved) error {
	if len(d.comms) == 1 {
		return nil
	}
	for _, other := range d.busyComms() {
		// NCCL orders the calls of one communicator, and those of one group.
		if slices.ContainsFunc(group, func(r resolved) bool { return r.comm == other }) {
			continue
		}
		for i, r := range group {
			if r.stream == other.busyOn || i > 0 && r.stream == group[i-1].stream {
				continue
			}
			if err := r.stream.waitFor(other.busyOn); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitFor holds the stream's later work back until the other's work so far is over.
func (s *stream) waitFor(other *stream) error {
	var event C.CUevent
	if err := gpuError("creating an event", C.call_event_create(&event, 0)); err != nil {
		return err
	}
	err := gpuError("recording an event", C.call_event_record(event, other.native))
	if err == nil {
		err = gpuError("waiting for an event", C.call_stream_wait(s.native, event, 0))
	}
	return errors.Join(err, gpuError("destroying an event", C.call_event_destroy(event)))
}
