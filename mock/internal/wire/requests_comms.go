package wire

import "github.com/allcheck/allcheck/harness/ccl"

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
type NewID struct {
	// Address is NCCL_COMM_ID, or empty. All who give one address get one id, which serves for one communicator after another.
	Address string
}

// Connect joins a communicator without waiting for its other ranks.
// It is answered with the communicator in [Result.Handle], which is ready once [AwaitComm] has succeeded.
//
//wire:request "connect"
type Connect struct {
	ID   uint64
	Rank int
	Size int
	GPU  ccl.Location
	// IDHash is a hash of the ids that follow the first in a scalable init, or 0 if there are none.
	IDHash int64
	Graphs GraphUsage
}

// GraphUsage is what a communicator's config and NCCL's variables let a program do with graphs.
type GraphUsage int

const (
	// GraphsMixed is NCCL's default, which allows anything.
	GraphsMixed GraphUsage = iota
	// GraphsUnmixed allows no other call beside a graph's.
	GraphsUnmixed
	// GraphsForbidden allows no capture.
	GraphsForbidden
)

// Split starts a split of a communicator without waiting for its other ranks.
// It is answered with the new communicator in [Result.Handle], which is ready once [AwaitComm] has succeeded.
//
//wire:request "split"
type Split struct {
	Comm  uint64
	Color int
	Key   int
	// Shares says that the child uses the parent's resources. That matters only to an injected fault.
	Shares bool
}

// Shrink starts to make a communicator of all the parent's ranks but some, which take no part. It is answered as [Split] is.
//
//wire:request "shrink"
type Shrink struct {
	Comm     uint64
	Excluded []ExcludedRank
	// Abort first cuts the parent's pending calls short.
	Abort bool
}

// ExcludedRank is a rank that a [Shrink] leaves out.
type ExcludedRank struct {
	Rank int
}

// GrowID is answered, in [Result.Handle], with the unique id of the communicator that this one will next grow into.
// Its own ranks and the new ones then [Connect] with that.
//
//wire:request "grow"
type GrowID struct {
	Comm uint64
	// IsForNewRanks says that the caller will hand the id out. Otherwise it is about to connect.
	IsForNewRanks bool
}

// SuspendComm starts to suspend a communicator, or to resume it. That is collective, and is over once [AwaitComm] has succeeded.
//
//wire:request "suspend or resume"
type SuspendComm struct {
	Comm     uint64
	IsResume bool
}

// RevokeComm cuts the communicator's pending calls short. It can then only be split, shrunk or released.
//
//wire:request "revoke"
type RevokeComm struct {
	Comm uint64
}

// AsyncError is answered with the communicator's failure, or with [ErrNotReady] while it is forming.
// Unlike [AwaitComm], it also tells a program of a pending call that a lost rank will keep from completing.
//
//wire:request
type AsyncError struct {
	Comm uint64
}

// AwaitComm waits until a communicator is ready, and fails if that has.
// It is answered with [Result.Comm], and in [Result.Number] with a number that only this communicator's ranks get.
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
