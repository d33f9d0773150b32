package wire

import "github.com/allcheck/allcheck/harness/ccl"

// StreamKind says how a stream is ordered against the others of its GPU, as in CUDA.
type StreamKind int

const (
	// StreamIndependent is ordered against no other.
	StreamIndependent StreamKind = iota
	// StreamBlocking waits for the default stream, and that for it.
	StreamBlocking
	// StreamDefault is CUDA's null stream, which nobody destroys.
	StreamDefault
	// StreamOfThread is a thread's own default stream: a blocking one, which nobody destroys.
	StreamOfThread
)

// NewStream is answered with the stream in [Result.Handle].
//
//wire:request "create stream"
type NewStream struct {
	GPU  ccl.Location
	Kind StreamKind
	// Priority is only kept for [DescribeStream].
	Priority int
	// IsOfFramework says that it is not the program's own. Nobody destroys it, and a [SyncDevice] does not wait for it.
	IsOfFramework bool
}

// StreamInfo is what a stream was created with.
type StreamInfo struct {
	GPU      ccl.Location
	Kind     StreamKind
	Priority int
}

// DescribeStream is answered with [Result.Stream].
//
//wire:request
type DescribeStream struct {
	Stream uint64
}

// SetStreamPriority changes what [DescribeStream] says. The mock's streams all advance alike.
//
//wire:request
type SetStreamPriority struct {
	Stream   uint64
	Priority int
}

// SyncStream waits for the operations that are in the stream now, and reports the first of them that failed.
//
//wire:request "sync stream"
type SyncStream struct {
	Stream uint64
	Mode   Mode
	// Explicit says that the program has asked for the sync itself, and that it is no step of a copy or a free.
	Explicit bool
}

// SyncDevice is [SyncStream] for all the client's streams on a GPU.
//
//wire:request "sync device"
type SyncDevice struct {
	GPU      ccl.Location
	Mode     Mode
	Explicit bool
}

// DestroyStream releases a stream. Its pending operations still run.
//
//wire:request "destroy stream"
type DestroyStream struct {
	Stream uint64
}

// ResetDevice destroys the client's streams, events and graphs on a GPU.
//
//wire:request "reset device"
type ResetDevice struct {
	GPU ccl.Location
}

// NewEvent is answered with the event in [Result.Handle].
//
//wire:request "create event"
type NewEvent struct {
	GPU ccl.Location
	// Untimed keeps it from [TimeEvents], and Interprocess allows [ExportEvent].
	Untimed      bool
	Interprocess bool
}

// ExportEvent lets other clients open the event by its handle.
//
//wire:request "export event"
type ExportEvent struct {
	Event uint64
}

// OpenEvent is answered, in [Result.Handle], with an event that shares its recordings with one that another client has exported.
//
//wire:request "open event"
type OpenEvent struct {
	Event uint64
	GPU   ccl.Location
}

// TimeEvents is answered with the nanoseconds between two events in [Result.Number]. It waits for neither.
//
//wire:request "time events"
type TimeEvents struct {
	From uint64
	To   uint64
}

// RecordEvent makes the event stand for what is in the stream now.
//
//wire:request "record event"
type RecordEvent struct {
	Event  uint64
	Stream uint64
	// External has a capture make a node of this. Otherwise it only shapes the graph.
	External bool
}

// WaitEvent makes the stream's later operations wait for the event. The caller does not wait.
//
//wire:request "wait for event"
type WaitEvent struct {
	Event  uint64
	Stream uint64
	// External has a capture make a node of this. Otherwise it only shapes the graph.
	External bool
}

// SyncEvent waits for the event, and is answered with [Result.EventTime].
//
//wire:request "sync event"
type SyncEvent struct {
	Event uint64
	Mode  Mode
}

// DestroyEvent releases an event.
//
//wire:request "destroy event"
type DestroyEvent struct {
	Event uint64
}

// HostCallKind says what a library's host thread is to do.
type HostCallKind int

const (
	// HostNothing says that no call is to come, so the thread may sleep until the library has asked for one.
	HostNothing HostCallKind = iota
	// HostFunction is Function(Argument).
	HostFunction
	// HostCallback is Function(Stream, the stream's result, Argument).
	HostCallback
	// HostCopy is a copy of Size bytes from the address Argument to the address Target.
	HostCopy
)

// HostCall is something that only the client's own process can do. The hub does not look into its addresses.
type HostCall struct {
	Kind     HostCallKind
	Function uint64
	Argument uint64
	Stream   uint64
	Target   uint64
	Size     int
}

// EnqueueHostCall puts a host call in a stream, whose later operations wait for it.
//
//wire:request "enqueue host function"
type EnqueueHostCall struct {
	Stream uint64
	Call   HostCall
	// Memory is the side of a [HostCopy] that is not pageable, if it has one. Writes says that this is its target.
	Memory Range
	Writes bool
}

// NextHostCall comes from the one thread of a client's that makes its host calls. It ends the call that was given before.
// When a stream has reached another, it is answered with [Result.HostCall], and with that stream's [Status] in [Result.Number].
//
//wire:request
type NextHostCall struct {
	// Fault is why the call before, a [HostCopy], was not made.
	Fault CopyFault
}

// CopyFault is the side of a copy whose pageable memory the process cannot use.
type CopyFault int

const (
	// FaultNone is neither.
	FaultNone CopyFault = iota
	// FaultInSource is a source that cannot be read.
	FaultInSource
	// FaultInTarget is a destination that cannot be written.
	FaultInTarget
)

// NeedKernels fails as unsupported unless the hub skips kernels.
//
//wire:request
type NeedKernels struct {
	// GPU is the calling thread's, or -1.
	GPU ccl.Location
	// Feature is as in "cudaLaunchKernel".
	Feature string
}

// LaunchKernel puts a kernel in a stream, where it does nothing. It fails as [NeedKernels] does.
//
//wire:request "launch kernel"
type LaunchKernel struct {
	Stream uint64
}
