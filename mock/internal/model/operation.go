package model

import (
	"slices"
	"time"
)

// operation is a node in the graph of what waits for what. Most are one entry of a stream, or of several
// if a group spans them. Others stand for the forming of a communicator, or join the streams that a sync waits for.
type operation struct {
	calls []*call
	// before holds what must still finish first, and next what has this one in its before.
	before, next []*operation
	// pending counts its unfinished calls, plus one until it starts.
	pending int
	started bool
	// offered is set once a seeded order has been given the operation to start.
	offered bool
	waits   []*wait
	// onDone is called when it is done, before its waits are answered.
	onDone func()

	// firstPolled is when a client first asked whether it was done.
	firstPolled  time.Time
	began, ended time.Time

	// newest is the highest serial of a match that it waits for, and newestBefore that of one that it is queued behind.
	newest, newestBefore uint64
	// search is that of the last search for a deadlock that has been here.
	search searchMark
}

func newOperation() *operation { return &operation{pending: 1} }

// isDone is true of a nil operation too.
func (op *operation) isDone() bool { return op == nil || op.pending == 0 }

func (op *operation) addCall(c *call) {
	c.operation = op
	op.calls = append(op.calls, c)
	op.pending++
}

// follow makes the operation wait for the earlier one, which may be nil.
func (op *operation) follow(earlier *operation) {
	if earlier.isDone() || earlier == op || slices.Contains(op.before, earlier) {
		return
	}
	op.before = append(op.before, earlier)
	earlier.next = append(earlier.next, op)
	op.newest = max(op.newest, earlier.newest)
	op.newestBefore = max(op.newestBefore, earlier.newest)
}

// submit makes the operation runnable if nothing comes before it. Otherwise the last of those will.
func (m *Model) submit(op *operation) {
	if len(op.before) == 0 {
		m.runnable = append(m.runnable, op)
	}
}

// startRunnable starts every operation that can start, including those that this in turn releases.
func (m *Model) startRunnable() {
	for len(m.runnable) > 0 {
		op := m.runnable[0]
		m.runnable = dropFirst(m.runnable)
		switch {
		case op.started || op.offered:
			// A failure released it before its own submit.
		case op.isOrdered():
			m.offerOperation(op)
		default:
			m.startOperation(op)
		}
	}
}

func (m *Model) startOperation(op *operation) {
	op.started = true
	op.began = m.now
	for _, c := range op.calls {
		c.start()
	}
	m.finishPart(op)
}

// finishPart counts one of the operation's pending parts as finished. With the last, it releases whatever waits for the operation.
func (m *Model) finishPart(op *operation) {
	op.pending--
	if op.pending > 0 {
		return
	}
	op.ended = m.now
	for _, later := range op.next {
		later.before = without(later.before, op)
		m.submit(later)
	}
	waits, onDone := op.waits, op.onDone
	op.calls, op.next, op.waits, op.onDone = nil, nil, nil, nil
	if onDone != nil {
		onDone()
	}
	for _, w := range waits {
		w.resume()
	}
}

// afterAll returns an operation that is done when all the others are, or nil if that is so already. Any of those may be nil.
func afterAll(earlier []*operation) *operation {
	if !slices.ContainsFunc(earlier, func(op *operation) bool { return !op.isDone() }) {
		return nil
	}
	all := newOperation()
	for _, op := range earlier {
		all.follow(op)
	}
	return all
}
