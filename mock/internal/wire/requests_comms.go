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
