package faults

import "github.com/allcheck/allcheck/harness/ccl"

// Way is how the library is being called. The zero Way is a plain call.
type Way struct {
	// Replay counts the launches of the call's graph, from 1. It is 0 for a call that was not captured.
	Replay int
	// Memory is that of the call's output, or of its input if it has none.
	Memory MemoryKind
	Scalar ScalarKind
	Stream StreamKind
	// IsDestroyed reports whether a stream that an earlier call used is gone. It may be nil if none ever is.
	IsDestroyed       func(ccl.Stream) bool
	IsFromOtherThread bool

	// The rest is about the communicator.
	IsBlocking, IsShrunk bool
	// SharesProcess means that this process holds another of its ranks.
	SharesProcess bool
	// Parent is the handle of the communicator whose resources it shares, or 0. IsOrphan means that this has been released.
	Parent   uint64
	IsOrphan bool
}

// MemoryKind says what a buffer is to a communicator.
type MemoryKind int

const (
	// OnDevice is the GPU's own memory, unregistered.
	OnDevice MemoryKind = iota
	// OnHost is pinned or managed.
	OnHost
	// FromLibrary is from the library's allocator, unregistered.
	FromLibrary
	// Registered is any memory that the communicator has been told of, other than as a symmetric window.
	Registered
	// InWindow is in a symmetric window.
	InWindow
)

// ScalarKind says where the scalar of a PreMulSum is.
type ScalarKind int

const (
	// NoScalar is for any other call.
	NoScalar ScalarKind = iota
	// HostScalar was read when the op was made.
	HostScalar
	// DeviceScalar is read as the call runs.
	DeviceScalar
)

// StreamKind tells the default streams from those that the program has made.
type StreamKind int

const (
	// CreatedStream is one of the program's.
	CreatedStream StreamKind = iota
	// NullStream is CUDA's default one.
	NullStream
	// ThreadStream is a thread's own default one.
	ThreadStream
)
