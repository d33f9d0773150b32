package model

import (
	"time"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Input is something that has happened: one of the types of this file.
type Input interface{ apply(*Model) }

// ConnectionID names a connection. The caller chooses it, and never uses one twice.
type ConnectionID uint64

// Connected opens a connection. Its first request must be a [wire.Hello].
type Connected struct {
	Connection ConnectionID
	// PID is the process at the other end, or 0 if that is not known.
	PID int
}

// Request is a request on an open connection. Those of one connection are served, and answered, in order.
type Request struct {
	Connection ConnectionID
	wire.Envelope
}

// Disconnected closes a connection, whose requests get no more replies. A client exits with its last connection.
type Disconnected struct{ Connection ConnectionID }

// WorkDone says that [Work.Run] has returned.
type WorkDone struct{ Work *Work }

// TransferDone says that the caller is done with the transfer's bytes, whether or not it could move them.
type TransferDone struct{ Transfer *Transfer }

// TimerFired says that the time of [Output.WakeAt] has come. It does no harm at any other time.
type TimerFired struct{}

// Stalled says that no thread of the program could make another call at the time of the pulse.
// Unless anything has happened since, one wait is failed as a deadlock.
type Stalled struct{ Since Pulse }

// Blocked says that, at the time of the pulse, none of the processes could make another call until one of its waits had ended.
// If some that have done nothing since wait only for each other, that is failed as a deadlock.
type Blocked struct {
	Processes []int
	Since     Pulse
}

// Abandoned records a finding against each process that is still connected, other than the harness's own ranks.
type Abandoned struct {
	// Mistake completes a sentence that begins with the ranks' name, as in "was still running".
	Mistake string
}

// Computing says that the program's processes have just been using the processor.
type Computing struct{}

// NextTurn lets the seed choose one thing to happen: a request is served, a reply is sent, or a stream starts its next operation.
// With a [Config.Seed], none of those happens otherwise. For a run to be reproducible, the caller must wait before each
// NextTurn until the model is not [Model.Busy], and every thread of the program has got as far as it can.
type NextTurn struct{}

// EndOrder takes all the turns that are left. From then on, things happen as soon as they can.
type EndOrder struct{}

func (in Connected) apply(m *Model) {
	m.connections[in.Connection] = &connection{model: m, id: in.Connection, pid: in.PID}
}

func (in Request) apply(m *Model)      { m.connections[in.Connection].receive(in.Envelope) }
func (in Disconnected) apply(m *Model) { m.connections[in.Connection].close() }
func (in WorkDone) apply(m *Model)     { m.finishWork(in.Work) }
func (in TransferDone) apply(m *Model) { m.finishTransfer(in.Transfer) }
func (TimerFired) apply(m *Model)      { m.fireTimers() }
func (in Stalled) apply(m *Model)      { m.breakStall(in.Since) }
func (in Blocked) apply(m *Model)      { m.breakKnot(in.Processes, in.Since) }
func (in Abandoned) apply(m *Model)    { m.abandon(in.Mistake) }
func (Computing) apply(m *Model)       { m.lastComputed = m.now }
func (NextTurn) apply(m *Model)        { m.takeTurn() }
func (EndOrder) apply(m *Model)        { m.endOrder() }

// Output is what the caller must do after a step.
type Output struct {
	// Replies must reach each connection in this order, and after those of earlier steps.
	Replies []Reply
	// Work may be run in any order, or all at once. Each piece must be followed by a [WorkDone].
	Work []*Work
	// WakeAt is when the model next needs a [TimerFired], or zero for never. It replaces that of earlier steps.
	WakeAt time.Time
	// Shortages are what clients have reported of the host, of which the model knows nothing.
	Shortages []wire.ReportShortage

	// OfferedTurn says that the seed has something new to choose.
	OfferedTurn bool
	// TookTurn says that a [NextTurn] had something to choose, and ResumedThread that this was a reply.
	TookTurn, ResumedThread bool
}

func (o *Output) reset() {
	clear(o.Replies)
	clear(o.Work)
	*o = Output{Replies: o.Replies[:0], Work: o.Work[:0]}
}

// Reply is the answer to a request, and what goes with it.
type Reply struct {
	Connection ConnectionID
	wire.Reply
	// Deferred says that the client is not waiting, so this may be sent with the connection's next reply.
	Deferred bool

	// View is the device memory that a mapped read or write may touch, for a client that shares the hub's address space.
	View []byte
	// Transfer is set for every request that has a [wire.Payload], even one that was refused, and for no other.
	Transfer *Transfer
	// Share is memory whose descriptor is to be passed with the reply, if it has one.
	Share Memory
	// LeakDescriptor asks for any descriptor to be passed with the reply. It is an injected fault: the client will never close it.
	LeakDescriptor bool
}

// replyWith returns a reply that has no result. It is a success if err is nil.
func replyWith(err error) Reply { return Reply{Reply: wire.Reply{Err: err}} }

func resultReply(result wire.Result) Reply { return Reply{Reply: wire.Reply{Result: result}} }

func handleReply(handle uint64, err error) Reply {
	return Reply{Reply: wire.Reply{Result: wire.Result{Handle: handle}, Err: err}}
}
