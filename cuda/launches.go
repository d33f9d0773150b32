//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"github.com/allcheck/allcheck/harness/ccl"
)

// launches is a list of groups as the library is to get them, which C can issue with no return to Go in between.
type launches struct {
	calls  []C.struct_ac_call
	groups []C.struct_ac_group
}

// outcome is that of the last group that was issued.
type outcome struct {
	// group is its place in the list.
	group  int
	result C.ncclResult_t
	// failed is the position of the call that the result belongs to, or wholeGroup.
	failed int
}

const wholeGroup = C.AC_WHOLE_GROUP

// reset empties the list, and keeps its memory.
func (l *launches) reset() {
	l.calls = l.calls[:0]
	l.groups = l.groups[:0]
}

// add appends a group, which must have a call.
func (l *launches) add(group []resolvedCall) {
	first := len(l.calls)
	for i := range group {
		call := &group[i]
		if isBuiltFromTransfers(call.kind) {
			l.addTransfers(call)
		} else {
			l.addCall(call, call.kind, call.send, call.recv, call.rank)
		}
	}
	// Before 2.24, a send or recv outside a group returns success while it is still in progress (NVIDIA/nccl#1495).
	standsAlone := len(group) == 1 && !isBuiltFromTransfers(group[0].kind) && !group[0].kind.HasPeer()
	l.groups = append(l.groups, C.struct_ac_group{first: C.size_t(first), end: C.size_t(len(l.calls)), stands_alone: C.bool(standsAlone)})
}

// issueFrom issues that group and those after it, until the library returns anything but success.
func (l *launches) issueFrom(group int) outcome {
	last := C.ac_issue(&l.calls[0], &l.groups[0], C.size_t(group), C.size_t(len(l.groups)))
	return outcome{group: int(last.group), result: last.result, failed: int(last.failed)}
}

// isBuiltFromTransfers is true of the kinds that NCCL gained in 2.28, where the library lacks them.
func isBuiltFromTransfers(kind ccl.Kind) bool {
	switch kind {
	case ccl.AllToAll:
		return !has(C.slot_ncclAlltoAll)
	case ccl.Gather:
		return !has(C.slot_ncclGather)
	case ccl.Scatter:
		return !has(C.slot_ncclScatter)
	default:
		return false
	}
}

// addTransfers appends the sends and recvs that stand for an all-to-all, a gather or a scatter.
func (l *launches) addTransfers(call *resolvedCall) {
	root := call.rank
	isRoot := call.comm.rank == root
	sendsToAll := call.kind == ccl.AllToAll || call.kind == ccl.Scatter && isRoot
	receivesFromAll := call.kind == ccl.AllToAll || call.kind == ccl.Gather && isRoot
	for peer := range call.comm.size {
		peersBlock := C.uintptr_t(peer * call.count * call.dtype.Size())
		if sendsToAll {
			l.addCall(call, ccl.Send, call.send+peersBlock, 0, peer)
		} else if call.kind == ccl.Gather && peer == root {
			l.addCall(call, ccl.Send, call.send, 0, peer)
		}
		if receivesFromAll {
			l.addCall(call, ccl.Recv, 0, call.recv+peersBlock, peer)
		} else if call.kind == ccl.Scatter && peer == root {
			l.addCall(call, ccl.Recv, 0, call.recv, peer)
		}
	}
}

// addCall appends one call of the library's, which takes all but its kind, addresses and root or peer from the call that it serves.
func (l *launches) addCall(served *resolvedCall, kind ccl.Kind, send, recv C.uintptr_t, rank int) {
	l.calls = append(l.calls, C.struct_ac_call{
		kind:     C.int(kind),
		send:     send,
		recv:     recv,
		rank:     C.int(rank),
		count:    C.size_t(served.count),
		dtype:    C.int(served.dtype),
		op:       served.op,
		comm:     served.comm.native,
		stream:   served.stream.native,
		position: C.int(served.position),
	})
}
