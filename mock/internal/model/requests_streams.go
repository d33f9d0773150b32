package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleStreams serves the requests about streams and events.
func (conn *connection) handleStreams(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.NewStream:
		return handleReply(c.newStream(request, site), nil)
	case wire.SyncStream:
		return conn.syncStream(request, site)
	case wire.SyncDevice:
		return conn.syncDevice(request, site)
	case wire.DestroyStream:
		return replyWith(destroy[*stream](c, request.Stream, "stream", site))
	case wire.NewEvent:
		return handleReply(c.newEvent(request, site), nil)
	case wire.RecordEvent:
		return replyWith(c.recordEvent(request, site))
	case wire.WaitEvent:
		return replyWith(c.waitEvent(request, site))
	case wire.SyncEvent:
		return conn.syncEvent(request, site)
	case wire.DestroyEvent:
		return replyWith(destroy[*event](c, request.Event, "event", site))
	case wire.ResetDevice:
		c.resetDevice(request.GPU, site)
		return Reply{}
	default:
		return unhandled
	}
}
