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
	// Scalar makes a PreMulSum of a call whose Op is a sum.
	Scalar Scalar
	// OneSided makes a put or a signal of a send, and a wait for signals of a recv.
	OneSided OneSided
	Config   CallConfig
	Words    Words
	// Site is where this call was made, which need not be where its group ended.
	Site string
}

// CallConfig is what matters of a call's ncclCollConfig_t. The zero CallConfig is the defaults.
type CallConfig struct {
	// Terms is what the ranks must agree on, as in "maxCTAs 4".
	Terms string
	// NeedsWindow says that it forces an algorithm for symmetric windows.
	NeedsWindow bool
}

// ScalarKind says where the scalar of a PreMulSum is.
type ScalarKind int

const (
	// ScalarNone is for a call that is no PreMulSum.
	ScalarNone ScalarKind = iota
	// ScalarImmediate is in [Scalar.Bits].
	ScalarImmediate
	// ScalarInMemory is read from [Scalar.Memory] when the call runs.
	ScalarInMemory
)

// Scalar is what a rank multiplies its input by before the sum. It has the call's dtype.
type Scalar struct {
	Kind   ScalarKind
	Bits   uint64
	Memory Range
}

// OneSidedKind tells the one-sided calls apart.
type OneSidedKind int

const (
	// OneSidedNone is for any other call.
	OneSidedNone OneSidedKind = iota
	// OneSidedPut writes to the peer's window, and then raises a signal there.
	OneSidedPut
	// OneSidedSignal only raises the signal.
	OneSidedSignal
	// OneSidedWait waits until the peer has raised the signal so many more times.
	OneSidedWait
)

// OneSided is what a one-sided call has besides the fields of a send or a recv.
type OneSided struct {
	Kind OneSidedKind
	// Signal numbers, from 0, one of the signals that a rank has for each peer.
	Signal int
	// Times is for a wait.
	Times int
	// Window is the caller's own side of the window that a put writes to, at Offset.
	Window uint64
	Offset int
	// NeedsWindow says that the communicator has no signals until a window has been registered.
	NeedsWindow bool
}

// Enqueue issues a group of calls: all of them, or none if any is wrong.
//
//wire:request "enqueue"
type Enqueue struct {
	// MayBlock says that NCCL could hold the caller up until the other ranks have launched their calls.
	MayBlock bool
	// DeferReply lets the hub keep the reply back and send it before the next one. The client does not wait for it.
	DeferReply bool
	// IsQuiet asks for no reply. It is allowed from a reply with [Result.MayGoQuiet] until any other request. If the calls are
	// refused, later quiet ones are dropped, and the next request that has a reply is answered with that error and not served.
	IsQuiet bool
	// InProgress says that the program must take the calls as not yet on their streams, until an [AwaitLaunch].
	InProgress bool
	Calls      []Call
	// After orders the calls, which must then all be in one stream, after other streams.
	After []EarlierStream
	// IsConcurrent lets the calls run beside the GPU's other launches. Otherwise those run one at a time, in the order of their issue.
	IsConcurrent bool
}

// AwaitLaunch waits until the windows that a communicator is registering are there.
// It also says that the program is about to hear that the communicator's last group is on its streams.
//
//wire:request
type AwaitLaunch struct {
	Comm uint64
	Mode Mode
}

// CheckLaunchEvent fails unless the event can be the launchCompletionEvent of a call's config.
//
//wire:request
type CheckLaunchEvent struct {
	Event uint64
}

// HoldCalls tells of calls in the thread's open group. They are not issued, and it never fails.
//
//wire:request
type HoldCalls struct {
	Calls []Call
}

// DropHeldCalls says that the group of the thread's [HoldCalls] has ended. It is answered with how many mistakes
// have been found, in [Result.Number]: after one, a thread that ends with its group open has only given up.
//
//wire:request
type DropHeldCalls struct{}

// Register tells a communicator of a buffer, and is answered with the registration in [Result.Handle].
//
//wire:request "register"
type Register struct {
	Comm   uint64
	Memory Range
}

// RegisterWindow is [Register] as a collective call. It does not wait for the other ranks, which [AwaitLaunch] does.
//
//wire:request "register window"
type RegisterWindow struct {
	Comm   uint64
	Memory Range
	// Address is where the program has the memory.
	Address   int64
	Symmetric bool
	// RefusesPuts says that the window is for the device API alone.
	RefusesPuts bool
}

// WindowAddress is answered with the window's [RegisterWindow.Address] in [Result.Number].
//
//wire:request
type WindowAddress struct {
	Comm   uint64
	Window uint64
}

// Deregister ends a registration of either kind.
//
//wire:request "deregister"
type Deregister struct {
	Comm         uint64
	Registration uint64
	IsWindow     bool
}
