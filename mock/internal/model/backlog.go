package model

import (
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// backlogStep is how many launches a program may always have pending. At twice as many, it waits.
// CUDA too blocks a launch when its queue is full, and much sooner. This keeps memory flat when one rank runs far ahead.
const backlogStep = 4096

// backlog tells when a client has too many launches pending.
type backlog struct {
	launches int
	// latest is its last launch, and mark the last one whose number is a multiple of backlogStep.
	latest, mark *operation
	// due is the mark before that, until the client has been made to wait for it.
	due *operation
}

// count notes an operation that has a call on a communicator. It may be told of one several times in a row.
func (b *backlog) count(op *operation) {
	if op == b.latest {
		return
	}
	b.latest = op
	b.launches++
	if b.launches%backlogStep == 0 {
		b.due, b.mark = b.mark, op
	}
}

// holdBack returns the reply to the current request, or puts it off if that has filled a program's queue.
func (conn *connection) holdBack(reply Reply) Reply {
	c := conn.client
	due := c.backlog.due
	c.backlog.due = nil
	if due.isDone() || !c.isProgram || reply.Err != nil {
		return reply
	}
	site := conn.current.Site
	if enqueue, ok := conn.current.Request.(wire.Enqueue); ok {
		site = enqueue.Calls[0].Site
	}
	act := action{name: "launch into a full queue", site: site}
	return conn.await(due, wire.ModeBlock, wait{action: act, finish: func() Reply { return reply }})
}
