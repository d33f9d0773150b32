package model

import (
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A round trip costs several times what a small call does. So once a rank of the harness has made a long run of calls with nothing
// between them, it may send more without waiting for their replies: see [wire.Enqueue.IsQuiet]. A user's program never may.

// callsBeforeQuiet is how long that run must be.
const callsBeforeQuiet = 32

// quietRun is what a connection knows of its run of calls.
type quietRun struct {
	calls int
	// refusal is the error of a quiet call, until a reply has told of it.
	refusal error
	// isHalted means that a fault has hung or crashed the client in a quiet call, so that it makes no later request.
	isHalted bool
}

func isQuiet(request wire.Request) bool {
	enqueue, isEnqueue := request.(wire.Enqueue)
	return isEnqueue && enqueue.IsQuiet
}

// answerRefusal stands in for the serving of a request that comes after a quiet call was refused. A quiet one is dropped.
func (conn *connection) answerRefusal() {
	if isQuiet(conn.current.Request) {
		return
	}
	refusal := conn.run.refusal
	conn.run = quietRun{}
	conn.answer(replyWith(refusal))
}

// countInRun takes the reply to the current request, and reports whether it is to be sent. It may let the client go quiet.
func (conn *connection) countInRun(reply *Reply) (isWanted bool) {
	enqueue, isEnqueue := conn.current.Request.(wire.Enqueue)
	switch {
	case isEnqueue && enqueue.IsQuiet:
		conn.run.refusal = reply.Err
		return false
	case !isEnqueue || enqueue.InProgress || reply.Err != nil:
		conn.run.calls = 0
	default:
		conn.run.calls++
		reply.Result.MayGoQuiet = conn.run.calls >= callsBeforeQuiet && !conn.client.isProgram && !conn.client.isOrdered()
	}
	return true
}
