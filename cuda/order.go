//go:build linux && cgo

package cuda

import (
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
func useImplicitOrder(version int, timed bool) bool {
	if version < implicitOrderVersion || isHIP() {
		return false
	}
	value := ncclVariable(implicitOrderVariable)
	if value != "" || timed {
		return value == "1"
	}
	err := os.Setenv(implicitOrderVariable, "1")
	return err == nil
}

// orderByEvents holds a group back until the pending calls of all other communicators are over.
func (d *device) orderByEvents(group []resolvedCall) error {
	if len(d.comms) == 1 {
		return nil
	}
	for _, other := range d.busyComms() {
		// NCCL orders the calls of one communicator, and those of one group.
		if slices.ContainsFunc(group, func(call resolvedCall) bool { return call.comm == other }) {
			continue
		}
		for i, call := range group {
			alreadyWaits := i > 0 && call.stream == group[i-1].stream
			if call.stream == other.busyOn || alreadyWaits {
				continue
			}
			if err := call.stream.waitFor(other.busyOn); err != nil {
				return err
			}
		}
	}
	return nil
}
