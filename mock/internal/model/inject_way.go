package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/faults"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// origin is how a member came to be. Only injected faults look at it.
type origin struct {
	// thread is the id of the one that connected it, or 0 for a member that was made of another.
	thread int
	// sharesWith is the parent whose resources it uses, or nil.
	sharesWith *member
}

// issuing is how a group of calls reaches the hub.
type issuing struct {
	wire.Enqueue
	// thread is the id of the one that sends it, and replay is [faults.Way.Replay].
	thread, replay int
}

var (
	scalarKinds = map[wire.ScalarKind]faults.ScalarKind{wire.ScalarImmediate: faults.HostScalar, wire.ScalarInMemory: faults.DeviceScalar}
	streamKinds = map[wire.StreamKind]faults.StreamKind{wire.StreamDefault: faults.NullStream, wire.StreamOfThread: faults.ThreadStream}
)

// wayOf says how the member makes the call at the position in the group.
func (m *member) wayOf(group issuing, position int, target *ccl.Call) faults.Way {
	c := m.client()
	made := m.extras.origin
	way := faults.Way{
		Replay:            group.replay,
		Memory:            m.memoryKindOf(faults.BufferOf(target)),
		Scalar:            scalarKinds[group.Calls[position].Scalar.Kind],
		IsDestroyed:       func(s ccl.Stream) bool { return c.objects[s.Handle] == nil },
		IsFromOtherThread: made.thread != 0 && group.thread != 0 && made.thread != group.thread,
		IsBlocking:        group.MayBlock,
		IsShrunk:          m.comm.parents != nil,
		SharesProcess:     slices.ContainsFunc(c.members, func(other *member) bool { return other != m && other.comm == m.comm }),
	}
	if s, isStream := c.objects[target.Stream.Handle].(*stream); isStream {
		way.Stream = streamKinds[s.kind]
	}
	if parent := made.sharesWith; parent != nil {
		way.Parent = parent.handle
		way.IsOrphan = !slices.Contains(c.members, parent)
	}
	return way
}

func (m *member) memoryKindOf(buffer ccl.Buffer) faults.MemoryKind {
	a, isAllocation := m.client().objects[buffer.Handle].(*allocation)
	if !isAllocation {
		return faults.OnDevice
	}
	registrations := m.extras.registrations[a]
	switch {
	case slices.ContainsFunc(registrations, func(r *registration) bool { return r.isSymmetric }):
		return faults.InWindow
	case len(registrations) > 0:
		return faults.Registered
	case a.kind == wire.MemoryOfNCCL:
		return faults.FromLibrary
	case a.gpu.location == ccl.Host:
		return faults.OnHost
	default:
		return faults.OnDevice
	}
}
