package model

import (
	"errors"
	"fmt"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// connection carries a client's requests, one at a time.
type connection struct {
	model *Model
	id    ConnectionID
	pid   int
	// client is nil until the hello.
	client *client
	closed bool

	// inbox holds the requests that have not been served, because the first of them has been postponed.
	inbox []request
	// current is the request that was served last, by thread and at the time began.
	current request
	thread  *thread
	began   time.Time
	// waiting is set while the current request waits for an operation.
	waiting *wait
	run     quietRun
}

// request is an envelope, and what has become of it on its way to being served.
type request struct {
	wire.Envelope
	received time.Time
	// injected is set once the fault has had its chance, and hadTurn once the seed has been offered the request.
	injected, hadTurn bool
	fault             injection
}

// replyLater is what a handler returns if it has arranged for [connection.answer] to be called later.
var replyLater = replyWith(errReplyLater)

var errReplyLater = errors.New("the reply comes later")

func (conn *connection) receive(envelope wire.Envelope) {
	conn.inbox = append(conn.inbox, request{Envelope: envelope, received: conn.model.now})
	if len(conn.inbox) == 1 {
		conn.serveInbox()
	}
}

func (conn *connection) serveInbox() {
	for len(conn.inbox) > 0 && !conn.postpone(&conn.inbox[0]) {
		next := conn.inbox[0]
		conn.inbox = dropFirst(conn.inbox)
		conn.serve(next)
	}
}

// postpone reports whether the request must wait: for a fault's delay, then for its turn, and then for its client's work.
// If so, the inbox is served again when that wait is over.
func (conn *connection) postpone(r *request) bool {
	c := conn.client
	if c == nil {
		return false
	}
	if !r.injected {
		r.injected = true
		c.inject(r)
		if r.fault.crash || r.fault.hang {
			return false
		}
		if r.fault.delay > 0 {
			conn.model.after(r.fault.delay, conn.serveInbox)
			return true
		}
	}
	if c.isOrdered() && !r.hadTurn && !is[wire.Cancel](r.Request) {
		r.hadTurn = true
		conn.offerRequest(r.Envelope)
		return true
	}
	if c.isBusy() {
		c.whenIdle(conn.serveInbox)
		return true
	}
	return false
}

func (conn *connection) serve(r request) {
	conn.model.progress++
	hello, isHello := r.Request.(wire.Hello)
	cancel, isCancel := r.Request.(wire.Cancel)
	switch {
	case conn.run.isHalted:
		// The client would not have got this far.
	case r.fault.crash:
		conn.run.isHalted = isQuiet(r.Request)
		conn.send(replyWith(wire.ErrCrash))
	case r.fault.hang: // it is never answered
		conn.run.isHalted = isQuiet(r.Request)
	case isCancel:
		conn.cancelWaitAfter(time.Duration(cancel.After))
	case conn.waiting != nil:
		conn.refuse(r, "the one before it has not been answered")
	case isHello && conn.client != nil:
		conn.refuse(r, "the connection has said hello already")
	case isHello:
		conn.client = conn.model.admit(hello, Thread{PID: conn.pid, ID: int(r.Thread)})
		conn.send(Reply{})
	case conn.client == nil:
		conn.refuse(r, "the connection has not said hello")
	default:
		conn.serveClient(r)
	}
}

func (conn *connection) serveClient(r request) {
	conn.client.progress = conn.model.progress
	conn.current = r
	conn.thread = conn.client.threadOf(r.Thread)
	conn.resumeTest()
	conn.began = conn.model.now
	if conn.run.refusal != nil {
		conn.answerRefusal()
		return
	}
	reply := conn.handle(&conn.current)
	if conn.client.backlog.due != nil {
		reply = conn.holdBack(reply)
	}
	conn.client.subject = nil
	if !errors.Is(reply.Err, errReplyLater) {
		conn.answer(reply)
	}
	conn.model.startRunnable()
}

// refuse answers a request that breaks the protocol.
func (conn *connection) refuse(r request, why string) {
	reply := replyWith(fmt.Errorf("%w: %s", wire.ErrBadRequest, why))
	reply.Transfer = refusedTransfer(r.Request)
	conn.send(reply)
}

// answer replies to the current request, and records any mistake that the reply reports.
func (conn *connection) answer(reply Reply) {
	m := conn.model
	m.progress++
	conn.client.progress = m.progress
	reply.Err = conn.client.record(reply.Err)
	if reply.Transfer == nil {
		reply.Transfer = refusedTransfer(conn.current.Request)
	}
	conn.addSpan(reply.Err)
	if !conn.countInRun(&reply) {
		return
	}
	if conn.client.isOrdered() {
		conn.offerReply(reply)
		return
	}
	conn.send(reply)
}

func (conn *connection) send(reply Reply) {
	m := conn.model
	if conn.closed {
		m.finishTransfer(reply.Transfer)
		return
	}
	reply.Connection = conn.id
	m.output.Replies = append(m.output.Replies, reply)
}

// close ends the connection, and with the last one its client. The client's work and the requests behind that go first.
func (conn *connection) close() {
	m, c := conn.model, conn.client
	conn.closed = true
	delete(m.connections, conn.id)
	if c == nil {
		return
	}
	if c.isBusy() {
		c.whenIdle(conn.close)
		return
	}
	m.progress++
	c.progress = m.progress
	conn.inbox = nil
	if conn.waiting != nil {
		conn.addSpan(ccl.Errorf(ccl.ErrAborted, "it never returned"))
		conn.stopWaiting()
		c.ending.wasWaiting = true
	}
	c.connections--
	if c.connections == 0 {
		c.exit()
	}
}

// is reports whether the request is a T.
func is[T wire.Request](request wire.Request) bool {
	_, ok := request.(T)
	return ok
}
