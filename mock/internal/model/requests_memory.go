package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleMemory serves the requests about memory.
func (conn *connection) handleMemory(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.Alloc:
		return conn.alloc(request, site)
	case wire.Free:
		return replyWith(c.free(request, site))
	case wire.Write:
		return c.hostAccess(request.Target, writing, request.Mapped, site)
	case wire.Read:
		return c.hostAccess(request.Source, reading, request.Mapped, site)
	case wire.Fill:
		return replyWith(c.enqueueFill(request, site))
	default:
		return unhandled
	}
}
