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
}

// SyncStream waits for the operations that are in the stream now, and reports the first of them that failed.
//
//wire:request "sync stream"
type SyncStream struct {
	Stream uint64
	Mode   Mode
}

// SyncDevice is [SyncStream] for all the client's streams on a GPU.
//
//wire:request "sync device"
type SyncDevice struct {
	GPU  ccl.Location
	Mode Mode
}

// DestroyStream releases a stream. Its pending operations still run.
//
//wire:request "destroy stream"
type DestroyStream struct {
	Stream uint64
}

// ResetDevice destroys the client's streams and events on a GPU.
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
}

// RecordEvent makes the event stand for what is in the stream now.
//
//wire:request "record event"
type RecordEvent struct {
	Event  uint64
	Stream uint64
}

// WaitEvent makes the stream's later operations wait for the event. The caller does not wait.
//
//wire:request "wait for event"
type WaitEvent struct {
	Event  uint64
	Stream uint64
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
