package model

import "github.com/allcheck/allcheck/mock/internal/wire"

func (conn *connection) isInHostCall() bool {
	t := &conn.client.captures.host
	return t.running != nil && t.thread == conn.thread
}

var callInHostFunction = cudaMistake(wire.ErrNotPermitted, "a host function makes a")

// handleInHostCall takes the requests that a host call makes. A copy may move its bytes, and a function may do nothing on a GPU.
func (conn *connection) handleInHostCall(r *request) Reply {
	c := conn.client
	h := c.captures.host.running
	if h.Kind == wire.HostCopy && h.call != nil {
		return c.transferFor(h.call, r.Request)
	}
	site := r.Site
	switch request := r.Request.(type) {
	case wire.ReportMisuse, wire.ReportUnsupported, wire.AwaitComm, wire.AbortComm, wire.NewID:
		return unhandled
	case wire.Enqueue:
		if len(request.Calls) > 0 {
			site = request.Calls[0].Site
		}
	}
	if r.Request.Title() == "" || site == "" && is[wire.NewStream](r.Request) {
		return unhandled // it is a query of the library's own, or a default stream's first use
	}
	act := action{name: "CUDA call", site: site}
	return replyWith(c.misuse(callInHostFunction, act, "it is made by the host function given%s, which must make none", at(h.site)))
}

// transferFor answers a copy's own read or write, whose races were looked for when the copy was enqueued.
func (c *client) transferFor(copying *call, request wire.Request) Reply {
	written, read := wire.Payload(request)
	used := copying.send
	if written > 0 {
		used = copying.recv
	}
	if used.allocation == nil || max(written, read) != len(used.bytes()) {
		return unhandled
	}
	used.allocation.hold()
	c.model.inFlight++
	return Reply{Transfer: &Transfer{Bytes: used.bytes(), holder: used.allocation}}
}
