package server

import (
	"github.com/allcheck/allcheck/mock/internal/model"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// Local is a connection to a hub from within its process. It carries one request at a time, and no payload: reads and writes
// must be mapped ones, and use [model.Reply.View]. Its buffers must not ask to be shared, and their views then never dangle.
type Local struct {
	hub     *Hub
	id      model.ConnectionID
	replies chan model.Reply
}

// Connect opens a connection.
func (h *Hub) Connect() *Local {
	l := &Local{hub: h, replies: make(chan model.Reply, 1)}
	l.id = h.open(l, 0)
	return l
}

// Send makes a request, and does any work that this lets run. It does not wait for other clients.
// Until the reply has been received, only a [wire.Cancel] may follow.
func (l *Local) Send(envelope wire.Envelope) {
	l.hub.step(model.Request{Connection: l.id, Envelope: envelope})
}

// Replies yields the reply to each request.
func (l *Local) Replies() <-chan model.Reply { return l.replies }

// Close ends the connection, as the exit of a process would. Nothing may be sent after it.
func (l *Local) Close() { l.hub.disconnect(l.id) }

func (l *Local) deliver(reply model.Reply) (needsFlush bool) {
	l.replies <- reply
	return false
}

func (*Local) flush() {}
