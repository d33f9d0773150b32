package ccl

import (
	"context"
	"time"
)

// Device is one rank's view of a library. It is used from the goroutine that
// opened it. A method that takes a context returns soon after that ends.
type Device interface {
	// Info describes the device. It does not change.
	Info() Info
	// Extras returns the optional parts of the contract that the device has.
	Extras() Extras

	// Alloc returns size bytes of undefined content. Every device accepts [Local].
	Alloc(at Location, size int) (Buffer, error)
	// Free releases the whole allocation that buffer starts.
	Free(buffer Buffer) error
	// Write copies data to the start of dst, and has finished when it returns. It waits for no stream.
	Write(dst Buffer, data []byte) error
	// Read fills data from the start of src. It waits for no stream.
	Read(src Buffer, data []byte) error

	// NewStream returns an empty stream.
	NewStream() (Stream, error)
	// Sync waits until every call enqueued on the stream has completed. Only then are their results visible.
	Sync(ctx context.Context, stream Stream) error
	// DestroyStream releases a stream.
	DestroyStream(stream Stream) error

	// NewID returns an id which one rank makes and gives to the others.
	NewID() (UniqueID, error)
	// Connect joins the communicator named by id, and returns when all size ranks have.
	Connect(ctx context.Context, id UniqueID, rank, size int) (Comm, error)
	// Split, called by every rank of parent, makes one communicator for each color, ordered by key and
	// then by rank in parent. [NoColor] gives the zero Comm. It needs the [Split] feature.
	Split(ctx context.Context, parent Comm, color, key int) (Comm, error)
	// Destroy waits for the communicator's pending calls and releases it.
	Destroy(ctx context.Context, comm Comm) error
	// Abort releases the communicator without waiting for its calls. As in NCCL, every rank
	// that is still alive must abort it too: a library may wait until they have.
	Abort(comm Comm) error

	// Enqueue issues calls without waiting for them. Several calls form a group, as between
	// ncclGroupStart and ncclGroupEnd: they make progress together. It must not keep the slice.
	// Calls on different communicators may be pending at once, if all ranks issue them in the same order.
	Enqueue(ctx context.Context, calls ...Call) error

	// Close releases the device.
	Close() error
}

// Info describes a device.
type Info struct {
	// Name is the model, such as "NVIDIA H100 80GB HBM3".
	Name string
	// UUID identifies a GPU across processes. It is empty for a CPU.
	UUID string
	// PCIAddress is as in sysfs, such as "0000:5d:00.0". Serial is the number on a GPU's board, and Firmware the version of its VBIOS.
	// Each is empty where the device does not tell.
	PCIAddress, Serial, Firmware string
	// Location is where the device's own memory lives.
	Location Location
	// Hardware is true for a GPU. The harness does not count one whose name says that it is a mock.
	Hardware bool
	// Library names the library in use, with its version.
	Library string
	// Transport names what carries its data, as package group knows it: "nccl", "gloo", "nixl", "mock" or another.
	Transport string
	// Capabilities is what the device can do.
	Capabilities Capabilities
	// Emulated lists what the backend does itself because the library cannot.
	Emulated []string
	// Notes are caveats that a reader of the results must know.
	Notes []string
}

// Extras holds the optional parts of the contract. Any field may be nil, and later releases may add more.
type Extras struct {
	// Checkpoint tells a [Strict] device that this rank has made every call of
	// the current spec, so that a call it skipped can be named without a timeout.
	// It returns an [ErrMisuse] if the rank has calls that it never synced.
	Checkpoint func() error
	// Events mark points in streams.
	Events Events
	// Finalize waits until the communicator's calls have completed. Only Destroy or Abort may follow.
	Finalize func(ctx context.Context, comm Comm) error
	// AsyncError returns, without waiting, the failure that the communicator has met in the background, if any.
	AsyncError func(comm Comm) error
	// Health reads the GPU's sensors.
	Health func() Health
	// Card reads what the driver says of the GPU.
	Card func() (Card, error)
	// Choices returns what the library has logged of its choices so far.
	Choices func() Choices
	// KnownDefect says what a known defect of the library's release would do to a call. It looks at neither
	// buffers nor handles, and involves no other rank. It may try such a call, and fails if that goes wrong in a new way.
	KnownDefect func(ctx context.Context, call Call) (Defect, error)
	// KnownLeak counts the process's open descriptors of the kind that a known defect of the library's release leaks, and describes that.
	KnownLeak func() (descriptors int, description string)

	// The rest are the ways in which frameworks call a library.
	Graphs        Graphs
	Registrations Registrations
	PreMuls       PreMuls
	Threads       Threads
	Comms         Comms
	LocalRanks    LocalRanks
}

// Event is a point in a stream.
type Event struct{ Handle uint64 }

// Events order streams among themselves, and time them on the device.
type Events interface {
	// Record returns an event that happens when the stream's calls so far have completed.
	Record(stream Stream) (Event, error)
	// Wait holds back the stream's later calls until the event has happened. It does not block.
	Wait(stream Stream, event Event) error
	// Elapsed waits for both events, and returns the time between them.
	Elapsed(ctx context.Context, from, to Event) (time.Duration, error)
	// Destroy releases an event.
	Destroy(event Event) error
}
