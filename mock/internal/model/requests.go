package model

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// unhandled is what a handler returns for a request that is about another subject.
var unhandled = replyWith(errUnhandled)

var errUnhandled = errors.New("the request is another handler's")

// handle serves a request of a client's. It returns the reply, or [replyLater].
func (conn *connection) handle(r *request) Reply {
	handlers := [...]func(*connection, *request) Reply{
		(*connection).handleCapture,
		(*connection).handleCalls,
		(*connection).handleStreams,
		(*connection).handleMemory,
		(*connection).handleComms,
		(*connection).handleFindings,
		(*connection).handleClient,
	}
	for _, handler := range handlers {
		if reply := handler(conn, r); !isUnhandled(reply) {
			return reply
		}
	}
	return replyWith(fmt.Errorf("%w: the model has no case for a %T", wire.ErrBadRequest, r.Request))
}

// handleClient serves the requests about the client as a whole.
func (conn *connection) handleClient(r *request) Reply {
	c := conn.client
	switch request := r.Request.(type) {
	case wire.Checkpoint:
		return replyWith(c.checkpoint())
	case wire.Goodbye:
		return replyWith(c.depart("closed the device"))
	case wire.Exiting:
		c.noteExitStatus(request.Status)
		return Reply{}
	case wire.GiveUp:
		c.giveUp("failed")
		return Reply{}
	case wire.ReportShortage:
		c.model.output.Shortages = append(c.model.output.Shortages, request)
		return Reply{}
	case wire.ReadSensor:
		return c.readSensor(request)
	default:
		return unhandled
	}
}
