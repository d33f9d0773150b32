package wire

import "github.com/allcheck/allcheck/harness/ccl"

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
