package model

import (
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// wait is a request that is answered when an operation is done. Its handler sets the first three fields.
type wait struct {
	action action
	// finish makes the reply once the operation is done. It is not called if the wait is cancelled, or its connection closes.
	finish func() Reply
	// forming is set where the operation is the forming of a communicator.
	forming *comm

	operation  *operation
	connection *connection
	began      time.Time
	// timer is for the model's own timeout, and cancelTimer for the client's.
	timer, cancelTimer *timer
	// inverted is set if an open match needed the client when it blocked.
	inverted bool
}

// await answers the current request when the operation, which may be nil, is done. A handler returns what it does.
func (conn *connection) await(op *operation, mode wire.Mode, pending wait) Reply {
	if !op.isDone() {
		conn.model.searchNow()
	}
	if op.isDone() {
		return pending.finish()
	}
	w := new(pending)
	w.operation = op
	w.connection = conn
	w.began = conn.model.now
	if mode == wire.ModePoll {
		w.poll()
		return replyWith(wire.ErrNotReady)
	}
	conn.waiting = w
	conn.thread.waiting = w
	op.waits = append(op.waits, w)
	if w.isTimed() {
		w.timer = conn.model.after(conn.model.config.Timeout, w.timeOut)
	}
	if mode == wire.ModeBlockAlone {
		conn.client.block(w)
	}
	return replyLater
}

// isTimed exempts the harness's ranks. It times those itself, and gives them longer while a communicator is being set up.
func (w *wait) isTimed() bool {
	return w.connection.model.config.Timeout > 0 && !w.connection.client.supervised
}

// poll treats a client that has kept asking about one operation for the whole timeout as one that has waited so long.
// If it goes off to do something else, only the start of that time counts.
func (w *wait) poll() {
	m, c, op := w.connection.model, w.connection.client, w.operation
	const pollsPerTimeout = 4
	away := m.now.Sub(c.lastPolled) - m.config.Timeout/pollsPerTimeout
	c.lastPolled = m.now
	switch {
	case op.firstPolled.IsZero():
		op.firstPolled = m.now
	case away > 0:
		op.firstPolled = op.firstPolled.Add(away)
	}
	if w.isTimed() && m.now.Sub(op.firstPolled) > m.config.Timeout && !w.isExcusedBySlowness(op.firstPolled) {
		m.failHoldup(w)
	}
}

// timeOut fails whatever holds the wait up, which may be the calls of several communicators.
func (w *wait) timeOut() {
	conn, m := w.connection, w.connection.model
	for conn.waiting == w && !w.isExcusedBySlowness(w.began) && m.failHoldup(w) {
		m.startRunnable()
	}
	// If it still waits, then not for a rank but for work or for a turn. A rank may be missing behind those.
	switch {
	case conn.waiting != w:
	case conn.client.isBusy():
		conn.client.whenIdle(w.timeOut)
	default:
		w.timer = m.after(m.config.Timeout, w.timeOut)
	}
}

// resume answers a wait whose operation is done.
func (w *wait) resume() {
	w.connection.stopWaiting()
	w.connection.answer(w.finish())
}

// stopWaiting undoes [connection.await], and sends no reply.
func (conn *connection) stopWaiting() {
	w := conn.waiting
	conn.waiting = nil
	conn.thread.waiting = nil
	w.operation.waits = without(w.operation.waits, w)
	conn.model.stopTimer(w.timer)
	conn.model.stopTimer(w.cancelTimer)
	conn.client.unblock(w)
}

// cancelWaitAfter cancels the connection's wait, if it has one, once its request is so old.
func (conn *connection) cancelWaitAfter(age time.Duration) {
	w, m := conn.waiting, conn.model
	if w == nil {
		return
	}
	waited := m.now.Sub(conn.current.received)
	if age <= waited {
		conn.cancelWait()
		return
	}
	m.stopTimer(w.cancelTimer)
	w.cancelTimer = m.after(age-waited, w.cancelWhenIdle)
}

// cancelWhenIdle lets the client's work end first, as a request would. That work may end the wait.
func (w *wait) cancelWhenIdle() {
	switch conn := w.connection; {
	case conn.waiting != w:
	case conn.client.isBusy():
		conn.client.whenIdle(w.cancelWhenIdle)
	default:
		conn.cancelWait()
	}
}

// cancelWait answers the connection's wait, if it has one, with a timeout that says what it was waiting for.
// A known mismatch is the better answer, so its grace ends first.
func (conn *connection) cancelWait() {
	if conn.waiting == nil {
		return
	}
	conn.model.reportMismatches()
	conn.model.startRunnable()
	if w := conn.waiting; w != nil {
		why := w.holdup().why
		conn.stopWaiting()
		conn.answer(replyWith(ccl.Errorf(ccl.ErrTimeout, "%s", why)))
	}
}
