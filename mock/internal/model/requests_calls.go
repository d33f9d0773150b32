package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleCalls serves the requests about a communicator's calls, and the memory that it is told of.
func (conn *connection) handleCalls(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.Enqueue:
		reply := replyWith(c.enqueue(request, r.fault.effects))
		reply.Deferred = request.DeferReply
		return reply
	case wire.Register:
		return handleReply(c.register(request, site))
	case wire.RegisterWindow:
		return handleReply(c.registerWindow(request, site))
	case wire.Deregister:
		return replyWith(c.deregister(request, site))
	default:
		return unhandled
	}
}
