package ccl

import "context"

// This file has the optional parts of the contract by which a library is called as frameworks call it.
// Each is a field of [Extras], and works only where the device declares the [Feature] that its comment names.

// Graph is calls that have been captured, and can be launched any number of times.
type Graph struct{ Handle uint64 }

// Graphs capture calls once and replay them, as CUDA's graphs do. They need [GraphCapture].
type Graphs interface {
	// Capture calls record, and returns a graph of what that has enqueued on the stream, which must be one from
	// [Device.NewStream]. None of it runs. By [Events], record may fork to other streams and join them again.
	// It must wait for nothing, and keep to one communicator. All ranks capture the same calls, in the same order.
	Capture(stream Stream, record func() error) (Graph, error)
	// Launch enqueues the graph's calls on any stream. They use the same buffers as when they were captured.
	Launch(ctx context.Context, graph Graph, stream Stream) error
	// Destroy releases a graph. That must come before the release of anything that it uses.
	Destroy(graph Graph) error
}

// Registration is a buffer that a communicator has been told of.
type Registration struct{ Handle uint64 }

// Registrations let a library work directly on the caller's memory. If one rank passes a registered buffer to a call, all must.
// The two methods that register return an [ErrUnsupported] if the library has declined to, which harms nothing.
type Registrations interface {
	// Register involves no other rank. It needs [RegisteredBuffers].
	Register(comm Comm, buffer Buffer) (Registration, error)
	// RegisterWindow, called by every rank of comm, makes a symmetric window of a whole allocation from [InLibrary].
	// A collective must then use the same offsets in it on all ranks. It needs [SymmetricWindows].
	RegisterWindow(ctx context.Context, comm Comm, buffer Buffer) (Registration, error)
	// Deregister ends a registration of either kind. No rank may have a call pending that uses it.
	Deregister(registration Registration) error
}

// PreMul makes a sum multiply this rank's input by a scalar first, as NCCL's PreMulSum does. The zero PreMul does not.
// It serves one communicator and one dtype. All ranks of a call pass one, or none does, and their scalars may differ.
type PreMul struct{ Handle uint64 }

// PreMuls make the values of [Call.PreMul]. A scalar is one element of the dtype. They need [PreMulSum].
type PreMuls interface {
	// FromHost reads the scalar before it returns.
	FromHost(comm Comm, dtype DType, scalar []byte) (PreMul, error)
	// FromDevice has each call read the scalar as it runs.
	FromDevice(comm Comm, dtype DType, scalar Buffer) (PreMul, error)
	// Destroy may come as soon as the last call that uses it has been enqueued, or captured.
	Destroy(preMul PreMul) error
}

// Threads have the streams that nobody creates, and let another thread make calls. They need [ThreadsAndDefaultStreams].
type Threads interface {
	// DefaultStream returns CUDA's null stream. It is never destroyed.
	DefaultStream() (Stream, error)
	// ThreadStream returns the default stream of the device's own thread. It is never destroyed, and serves only
	// a [CommConfig.Blocking] communicator, since any other launches from a thread of the library's (NVIDIA/nccl#1976).
	ThreadStream() (Stream, error)
	// OnOtherThread runs do on a new thread, which may use the device meanwhile, and returns its error.
	OnOtherThread(do func() error) error
}

// CommConfig is what a communicator is made with, as in NCCL's ncclConfig_t. The zero CommConfig is the backend's usual one.
type CommConfig struct {
	// Blocking has the library do each call's work on the host before it returns. Such a call may outlast its context.
	// A group may not mix communicators that differ in this, and a split's child is as its parent is.
	Blocking bool
	// SharesWithSplits lets the children of its splits use its resources. The family's calls must then be in one stream.
	SharesWithSplits bool
	// CTAs, if it is not 0, is how many of the GPU's blocks each kernel gets.
	CTAs int
}

// Comms make communicators in more ways than [Device] does. [Device.Destroy] releases them.
type Comms interface {
	// Connect is [Device.Connect] with a config. It needs [CommConfigs].
	Connect(ctx context.Context, id UniqueID, rank, size int, config CommConfig) (Comm, error)
	// Split is [Device.Split] with a config. It needs [CommConfigs] and [Split].
	Split(ctx context.Context, parent Comm, color, key int, config CommConfig) (Comm, error)
	// Shrink makes a communicator of the parent's ranks, in order, but for those excluded, which do not call it. It needs [Shrink].
	Shrink(ctx context.Context, parent Comm, excluded []int) (Comm, error)
}

// LocalRank is a rank of a communicator, and the GPU on which this process holds it.
type LocalRank struct {
	Rank int
	GPU  Location
}

// LocalRanks let one process hold several ranks of a communicator, which then blocks. Each group must have the calls of all
// those ranks, and no other communicator may have calls pending meanwhile. They need [SeveralRanksInProcess].
type LocalRanks interface {
	// Locate returns the location of another GPU, by its [Info.UUID], or an [ErrUnsupported] if this process cannot use it.
	Locate(uuid string) (Location, error)
	// NewStream is [Device.NewStream] on such a GPU.
	NewStream(gpu Location) (Stream, error)
	// Connect is [Device.Connect] for all the ranks at once. It returns their sides in the same order.
	Connect(ctx context.Context, id UniqueID, ranks []LocalRank, size int) ([]Comm, error)
	// Destroy is [Device.Destroy] for all the sides that one Connect has returned.
	Destroy(ctx context.Context, comms []Comm) error
}
