package model

import (
	"fmt"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// handle serves a request of a client's. It returns the reply, or [replyLater].
func (conn *connection) handle(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	// The client as a whole.
	case wire.Checkpoint:
		return replyWith(c.checkpoint())
	case wire.Goodbye:
		return replyWith(c.depart("closed the device"))
	case wire.GiveUp:
		c.giveUp("failed")
		return Reply{}
	case wire.ReportMisuse:
		return replyWith(c.reportMisuse(request, site))
	case wire.ReportUnsupported:
		return replyWith(c.reportUnsupported(request, site))
	case wire.ReportShortage:
		c.model.output.Shortages = append(c.model.output.Shortages, request)
		return Reply{}
	case wire.ReadSensor:
		return c.readSensor(request)
	case wire.ResetDevice:
		c.resetDevice(request.GPU, site)
		return Reply{}

	// Memory.
	case wire.Alloc:
		return conn.alloc(request, site)
	case wire.Free:
		return replyWith(c.free(request, site))
	case wire.Write:
		return c.hostAccess(request.Target, writing, request.Mapped, site)
	case wire.Read:
		return c.hostAccess(request.Source, reading, request.Mapped, site)

	// Streams and their operations.
	case wire.NewStream:
		return handleReply(c.newStream(request, site), nil)
	case wire.Enqueue:
		reply := replyWith(c.enqueue(request, r.fault.effects))
		reply.Deferred = request.DeferReply
		return reply
	case wire.Fill:
		return replyWith(c.enqueueFill(request, site))
	case wire.SyncStream:
		return conn.syncStream(request, site)
	case wire.SyncDevice:
		return conn.syncDevice(request, site)
	case wire.DestroyStream:
		return replyWith(destroy[*stream](c, request.Stream, "stream", site))

	// Events.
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

	// Communicators.
	case wire.ClaimHost:
		c.claimedHost = request.Hash
		return Reply{}
	case wire.NewID:
		return handleReply(c.model.newUniqueID(), nil)
	case wire.Connect:
		return conn.connect(request, site)
	case wire.Split:
		return handleReply(c.split(request, site))
	case wire.AwaitComm:
		return conn.awaitComm(request, site)
	case wire.FinalizeComm:
		return conn.finalizeComm(request, site)
	case wire.DestroyComm:
		return conn.destroyComm(request, site)
	case wire.AbortComm:
		return replyWith(c.abortComm(request, site))
	case wire.Register:
		return handleReply(c.register(request, site))
	case wire.RegisterWindow:
		return handleReply(c.registerWindow(request, site))
	case wire.Deregister:
		return replyWith(c.deregister(request, site))

	default:
		return replyWith(fmt.Errorf("%w: the model has no case for a %T", wire.ErrBadRequest, request))
	}
}
