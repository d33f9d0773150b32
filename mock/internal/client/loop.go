package client

import (
	"cmp"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// callLoop notices a loop of calls and syncs, whose round trips can be halved by holding each call back until its sync.
// It picks only a call that is valid in itself, and uses the handles that the last one did. Should the hub refuse that
// after all, the error comes at the sync, as NCCL's would. The zero value has seen no call.
type callLoop struct {
	// last is the call that the hub last accepted, if isLooping: the client has since only synced and used its memory.
	last      wire.Call
	isLooping bool
	// isSynced says that last's stream has been synced since.
	isSynced bool
	// comms holds the rank and size of each communicator that is ready, by which to tell whether a call is valid.
	comms map[uint64]wire.CommInfo
	// refusal is the error of a held call, until a wait reports it.
	refusal error
}

// mayHold reports whether the request can wait for the next one.
func (l *callLoop) mayHold(request wire.Enqueue) bool {
	if !l.isLooping || !l.isSynced || len(request.Calls) != 1 {
		return false
	}
	next, last := &request.Calls[0], &l.last
	isAlike := next.Kind == last.Kind && next.Comm == last.Comm && next.Stream == last.Stream &&
		next.Send.Buffer == last.Send.Buffer && next.Recv.Buffer == last.Recv.Buffer
	if !isAlike {
		return false
	}
	call, comm := next.ToCCL(), l.comms[next.Comm]
	call.Comm = ccl.Comm{Handle: next.Comm, Rank: comm.Rank, Size: comm.Size}
	return call.Validate() == nil
}

func (l *callLoop) noteHeld() { l.isSynced = false }

// noteReplies takes the outcome of a round trip, and returns the error for the request's caller.
func (l *callLoop) noteReplies(request wire.Request, got replies) error {
	l.refusal = cmp.Or(l.refusal, got.heldErr)
	if got.Err == nil {
		l.noteSuccess(request, got.Result)
	} else {
		l.isLooping = false
	}
	switch request.(type) {
	case wire.SyncStream, wire.SyncEvent, wire.FinalizeComm, wire.DestroyComm, wire.Checkpoint, wire.Goodbye:
		refusal := l.refusal
		l.refusal = nil
		return cmp.Or(refusal, got.Err)
	default:
		return got.Err
	}
}

func (l *callLoop) noteSuccess(request wire.Request, result wire.Result) {
	wasLooping := l.isLooping
	l.isLooping = false
	switch request := request.(type) {
	case wire.Enqueue:
		if len(request.Calls) == 1 {
			l.last = request.Calls[0]
			l.isLooping = true
			l.isSynced = false
		}
	case wire.SyncStream:
		l.isLooping = wasLooping && request.Stream == l.last.Stream && l.refusal == nil
		l.isSynced = true
	case wire.Read, wire.Write:
		l.isLooping = wasLooping
	case wire.AwaitComm:
		if l.comms == nil {
			l.comms = map[uint64]wire.CommInfo{}
		}
		l.comms[request.Comm] = result.Comm
	case wire.DestroyComm:
		delete(l.comms, request.Comm)
	case wire.AbortComm:
		delete(l.comms, request.Comm)
	}
}
