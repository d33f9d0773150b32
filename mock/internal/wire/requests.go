package wire

import "github.com/allcheck/allcheck/harness/ccl"

// Request is one of the structs of this package that are marked as requests. They are passed by value.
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

// Exiting says that the process has called exit. One that goes without saying so was killed, or called _exit.
//
//wire:request
type Exiting struct {
	Status int
}

// GiveUp aborts the client's communicators and releases everything that it holds, with no blame.
//
//wire:request
type GiveUp struct{}

// Checkpoint ends the client's epoch: a call that still waits for this client was skipped by it.
//
//wire:request
type Checkpoint struct{}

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
