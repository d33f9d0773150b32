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
	group  int
	result C.ncclResult_t
	// failed is the position of the call that the result belongs to, or wholeGroup.
	failed int
}

const wholeGroup = C.AC_WHOLE_GROUP

// reset empties the list, and keeps its memory.
func (l *launches) reset() {
	l.calls, l.groups = l.calls[:0], l.groups[:0]
}

// add appends a group, which must have a call.
func (l *launches) add(group []resolved) {
	first := len(l.calls)
	for i := range group {
		if isBuiltFromTransfers(group[i].kind) {
			l.addTransfers(&group[i])
		} else {
			l.addCall(&group[i], group[i].kind, group[i].send, group[i].recv, group[i].rank)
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
	return kind == ccl.AllToAll && !has(C.slot_ncclAlltoAll) ||
		kind == ccl.Gather && !has(C.slot_ncclGather) ||
		kind == ccl.Scatter && !has(C.slot_ncclScatter)
}

// addTransfers appends the sends and recvs that stand for the call.
func (l *launches) addTransfers(r *resolved) {
	block, isRoot := C.uintptr_t(r.count*r.dtype.Size()), r.comm.rank == r.rank
	for peer := range r.comm.size {
		offset := C.uintptr_t(peer) * block
		switch {
		case r.kind == ccl.AllToAll || r.kind == ccl.Scatter && isRoot:
			l.addCall(r, ccl.Send, r.send+offset, 0, peer)
		case r.kind == ccl.Gather && peer == r.rank:
			l.addCall(r, ccl.Send, r.send, 0, peer)
		}
		switch {
		case r.kind == ccl.AllToAll || r.kind == ccl.Gather && isRoot:
			l.addCall(r, ccl.Recv, 0, r.recv+offset, peer)
		case r.kind == ccl.Scatter && peer == r.rank:
			l.addCall(r, ccl.Recv, 0, r.recv, peer)
		}
	}
}

func (l *launches) addCall(r *resolved, kind ccl.Kind, send, recv C.uintptr_t, rank int) {
	l.calls = append(l.calls, C.struct_ac_call{
		kind: C.int(kind), send: send, recv: recv, count: C.size_t(r.count), dtype: C.int(r.dtype), op: C.int(r.op), rank: C.int(rank),
		comm: r.comm.native, stream: r.stream.native, position: C.int(r.position),
	})
}
