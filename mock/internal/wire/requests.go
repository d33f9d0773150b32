package wire

import "github.com/allcheck/allcheck/harness/ccl"

// Request is one of the structs of this file that are marked as requests. They are passed by value.
// Each gets one [Reply], unless its comment says otherwise.
type Request interface {
	// Title names the request in a timeline, as in "sync stream". It is empty for a request that timelines leave out.
	Title() string

	op() op
	appendFields(frame []byte) []byte
}

// Envelope is a request, with who made it and where.
type Envelope struct {
	Request Request
	// Thread is the caller's id in the kernel. Go clients leave it 0.
	Thread int64
	// Site is the caller's source line, or the code addresses that stand for it (see [SiteStart]). It may be empty.
	Site string
}

// Mode is how a request waits.
type Mode int

const (
	// ModeBlock waits while other threads of the client may go on making calls.
	ModeBlock Mode = iota
	// ModeBlockAlone waits on the client's only thread, so the client can make no call meanwhile.
	ModeBlockAlone
	// ModePoll does not wait. If it would have to, the reply is [ErrNotReady].
	ModePoll
)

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

// Range is a part of a buffer, in bytes.
type Range struct {
	// Buffer is 0 for memory that is neither device nor pinned memory.
	Buffer uint64
	Offset int
	Size   int
}

// Call is one collective, transfer or copy. Its fields mean what those of [ccl.Call] do.
type Call struct {
	Kind   ccl.Kind
	Comm   uint64
	Stream uint64
	Send   Range
	Recv   Range
	Count  int
	DType  ccl.DType
	Op     ccl.Op
	Root   int
	Peer   int
	// Site is where this call was made, which need not be where its group ended.
	Site string
}

// Hello must be the first request of a connection.
//
//wire:request
type Hello struct {
	// Token is the same on all the connections of one client, and differs between clients.
	Token int64
	// Host numbers the mock host whose GPUs the client uses.
	Host int64
	// JobRank is the client's rank in its job, or -1 if it does not know.
	JobRank int
	// Supervised is set by a rank of allcheck's harness, which times its ranks and judges their exits itself.
	Supervised bool
}

// Cancel ends the connection's wait, if there is one, which is then answered with a timeout. It has no reply of its own.
//
//wire:request
type Cancel struct {
	// After, in nanoseconds, spares the wait until the hub has had its request for so long.
	// The hub's clock leaves out the time for which it was stopped, and so could serve no other rank.
	After int64
}

// Goodbye releases everything that the client holds. Its reply reports what was leaked or left pending.
//
//wire:request
type Goodbye struct{}

// GiveUp aborts the client's communicators and releases everything that it holds, with no blame.
//
//wire:request
type GiveUp struct{}

// Checkpoint ends the client's epoch: a call that still waits for this client was skipped by it.
//
//wire:request
type Checkpoint struct{}

// ReportMisuse records a mistake that a drop-in library has seen for itself. The reply's error is the finding.
//
//wire:request "refused call"
type ReportMisuse struct {
	// GPU is the calling thread's, or -1. Where each rank has a thread, it tells the rank.
	GPU ccl.Location
	// Problem is as in "ncclGroupEnd: this thread has no open group". It names neither the rank nor the site.
	Problem string
}

// ReportUnsupported records that the program needs what the mock lacks. The reply's error is the finding.
//
//wire:request "refused call"
type ReportUnsupported struct {
	// GPU is the calling thread's, or -1.
	GPU ccl.Location
	// Feature is as in "cudaGraphLaunch" or "a kernel launch".
	Feature string
	// Advice says what to do instead. It may be empty.
	Advice string
}

// ReportShortage says that the host has refused a drop-in library what it needs. That is no mistake of the program's.
//
//wire:request
type ReportShortage struct {
	// IsConnection says that it was a socket to the hub. Otherwise it was the addresses, or the mapping, of a buffer.
	IsConnection bool
	// Code is the errno, or 0 if the hub itself passed no descriptor.
	Code int64
}

// ReadSensor is answered with [Result.Reading].
//
//wire:request
type ReadSensor struct {
	GPU    ccl.Location
	Sensor Sensor
	// Index picks one of the sensor's values, where it has one for each NVLink or each Xid. Otherwise it is 0.
	Index int
}

// Alloc is answered with the buffer in [Result.Handle].
//
//wire:request "alloc"
type Alloc struct {
	// Location is a GPU, or [ccl.Host] for pinned memory.
	Location ccl.Location
	Size     int
	// Share asks for a descriptor by which to map the buffer. It comes with the reply, if the hub can pass one.
	Share bool
}

// Free releases a buffer.
//
//wire:request "free"
type Free struct {
	Buffer uint64
	// Offset is where in the buffer the caller's pointer was. Any but 0 is a mistake.
	Offset int
}

// Write copies from the host to a buffer.
//
//wire:request "copy from host"
type Write struct {
	Target Range
	// Mapped has the hub only check the access, after which the client copies to its own mapping.
	// Otherwise the bytes follow the request, whether or not the hub accepts it.
	Mapped bool
}

// Read copies from a buffer to the host.
//
//wire:request "copy to host"
type Read struct {
	Source Range
	// Mapped has the hub only check the access, after which the client copies from its own mapping.
	// Otherwise the bytes follow the reply, if that is a success.
	Mapped bool
}

// Fill enqueues an operation that sets bytes of a buffer to one value.
//
//wire:request "enqueue fill"
type Fill struct {
	Stream uint64
	// Target is the memory that is there to be filled, of which the first Size bytes are.
	Target Range
	Size   int
	Value  uint8
}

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

// ClaimHost says which host NCCL would take the client for. Ranks that claim different hosts may use the same GPU.
//
//wire:request
type ClaimHost struct {
	// Hash is that of NCCL_HOSTID, or 0 if that is not set.
	Hash int64
}

// NewID is answered with a communicator's unique id in [Result.Handle].
//
//wire:request "get unique id"
type NewID struct{}

// Connect joins a communicator without waiting for its other ranks.
// It is answered with the communicator in [Result.Handle], which is ready once [AwaitComm] has succeeded.
//
//wire:request "connect"
type Connect struct {
	ID   uint64
	Rank int
	Size int
	GPU  ccl.Location
}

// Split starts a split of a communicator without waiting for its other ranks.
// It is answered with the new communicator in [Result.Handle], which is ready once [AwaitComm] has succeeded.
//
//wire:request "split"
type Split struct {
	Comm  uint64
	Color int
	Key   int
}

// AwaitComm waits until a communicator is ready, and is answered with [Result.Comm]. It fails if the communicator has.
//
//wire:request "await communicator"
type AwaitComm struct {
	Comm uint64
	Mode Mode
}

// FinalizeComm waits for the communicator's calls, after which it takes no more.
//
//wire:request "finalize"
type FinalizeComm struct {
	Comm uint64
	Mode Mode
}

// DestroyComm waits for the communicator's calls, and releases it.
//
//wire:request "destroy communicator"
type DestroyComm struct {
	Comm uint64
	Mode Mode
}

// AbortComm releases the communicator at once, and cuts its pending calls short.
//
//wire:request "abort"
type AbortComm struct {
	Comm uint64
}

// Enqueue issues a group of calls: all of them, or none if any is wrong.
//
//wire:request "enqueue"
type Enqueue struct {
	// MayBlock says that NCCL could hold the caller up until the other ranks have launched their calls.
	MayBlock bool
	// DeferReply lets the hub keep the reply back and send it before the next one. The client does not wait for it.
	DeferReply bool
	Calls      []Call
}

// Register tells a communicator of a buffer, and is answered with the registration in [Result.Handle].
//
//wire:request "register"
type Register struct {
	Comm   uint64
	Memory Range
}

// RegisterWindow is [Register] as a collective call, though the caller does not wait for the other ranks.
//
//wire:request "register window"
type RegisterWindow struct {
	Comm   uint64
	Memory Range
}

// Deregister ends a registration of either kind.
//
//wire:request "deregister"
type Deregister struct {
	Comm         uint64
	Registration uint64
}
