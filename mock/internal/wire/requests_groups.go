package wire

import "github.com/allcheck/allcheck/harness/ccl"

// A process group is a communicator as a framework such as PyTorch has it. It has a name, and exists before its ranks have said
// which GPUs they use. Calls, [AwaitComm], [DestroyComm] and [AbortComm] take it as they do any communicator.

// ProcessGroup is what its ranks say of a process group.
type ProcessGroup struct {
	// Name is what messages call it.
	Name string
	// Timeout, in nanoseconds, is how long a wait on it may last while the program is computing.
	Timeout int64
}

// Words describe a call as a framework's user has made it. The zero Words leave it to be described as NCCL's.
type Words struct {
	// Name is as in "all_reduce", and Text as in "all_reduce(SUM, float32[2, 3])".
	Name string
	Text string
	// The ranks must agree on DType and Shape. In a transfer, an empty Shape agrees with any.
	DType string
	Shape string
}

// JoinGroup joins a process group without waiting for its other ranks. It is answered as [Connect] is.
//
//wire:request "join process group"
type JoinGroup struct {
	// Address is the same for all its ranks. It serves for one group after another.
	Address string
	Group   ProcessGroup
	Rank    int
	Size    int
	// JobRank is the client's rank in its job. It is heeded unless the client is in a process group already.
	JobRank int
	// GPU is where the client has the streams for its groups' calls. It need not be the one of [UseGPU].
	GPU ccl.Location
}

// NewSubgroup starts to make a process group of some of the parent's ranks. Only those take part. It is answered as [Split] is.
//
//wire:request "create process group"
type NewSubgroup struct {
	Comm  uint64
	Group ProcessGroup
	// Ranks are the parent's, in their new order.
	Ranks []GroupRank
	Words Words
}

// GroupRank is a rank of a process group.
type GroupRank struct {
	Rank int
}

// AnnounceGroup tells all the ranks of a process group that the client is creating another, of which it need not be a member.
// They must announce the same groups, in the same order.
//
//wire:request "announce process group"
type AnnounceGroup struct {
	Comm uint64
	// Terms is what the ranks must agree on.
	Terms string
	Words Words
	// Waits has the request wait for all the ranks, as a split does. Otherwise it waits for none.
	Waits bool
	Mode  Mode
}

// UseGPU stands for the making of NCCL's communicator: it waits until the other ranks have chosen their GPUs, which must differ.
//
//wire:request "connect"
type UseGPU struct {
	Comm uint64
	GPU  ccl.Location
	// Peer is the only other rank that takes part, or -1 for all.
	Peer int
	// Words are those of the call that needs the communicator.
	Words Words
	Mode  Mode
}

// EarlierStream is a stream whose operations so far must be done before the calls of an [Enqueue] start.
type EarlierStream struct {
	Stream uint64
}

// NoteKernels says that a framework has begun to compute on a mock GPU, and so that the program does more than make queries.
//
//wire:request
type NoteKernels struct{}

// SyncFramework is [SyncStream] for all the streams of [NewStream.IsOfFramework]. A process makes it as it exits, and so no other call.
//
//wire:request
type SyncFramework struct{}

// ReportWarning is [ReportMisuse] for what is to be listed, and is not to fail the run.
//
//wire:request
type ReportWarning struct {
	Problem string
}
