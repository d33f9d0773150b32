package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleStreams serves the requests about streams and events.
func (conn *connection) handleStreams(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.NewStream:
		return handleReply(c.newStream(request, site), nil)
	case wire.DescribeStream:
		return c.describeStream(request, site)
	case wire.SetStreamPriority:
		return replyWith(c.setStreamPriority(request, site))
	case wire.SyncStream:
		return conn.syncStream(request, site)
	case wire.SyncDevice:
		return conn.syncDevice(request, site)
	case wire.DestroyStream:
		return replyWith(c.destroyStream(request, site))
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
	case wire.TimeEvents:
		return c.timeEvents(request, site)
	case wire.ExportEvent:
		return replyWith(c.exportEvent(request, site))
	case wire.OpenEvent:
		return handleReply(c.openEvent(request, site))
	case wire.ResetDevice:
		c.resetDevice(request.GPU, site)
		c.endAbortsWithoutGraphs()
		return Reply{}
	default:
		return conn.handleTasks(r)
	}
}

// handleTasks serves the requests about host calls and kernels.
func (conn *connection) handleTasks(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.EnqueueHostCall:
		return c.wakingHost(replyWith(c.enqueueHostCall(request, site)))
	case wire.NextHostCall:
		return conn.nextHostCall(request)
	case wire.NeedKernels:
		return replyWith(c.needKernels(request, site))
	case wire.LaunchKernel:
		return replyWith(c.launchKernel(request, site))
	default:
		reply := conn.handleGraphs(r)
		c.endAbortsWithoutGraphs()
		return c.wakingHost(reply)
	}
}
