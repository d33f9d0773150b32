package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleMemory serves the requests about memory.
func (conn *connection) handleMemory(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.Alloc:
		return conn.alloc(request, site)
	case wire.Free:
		return c.free(request, site)
	case wire.Write:
		return c.hostAccess(request.Target, writing, request.Mapped, site)
	case wire.Read:
		return c.hostAccess(request.Source, reading, request.Mapped, site)
	case wire.Fill:
		return replyWith(c.enqueueFill(request, site))
	case wire.StagedCopy:
		return replyWith(c.enqueueStagedCopy(request, site))
	case wire.Prefetch:
		return replyWith(c.enqueuePrefetch(request, site))
	case wire.RegisterHost:
		return conn.registerHost(request, site)
	case wire.ExportBuffer:
		return replyWith(c.exportBuffer(request, site))
	case wire.ImportBuffer:
		return c.importBuffer(request, site)
	default:
		return conn.handlePools(r)
	}
}

func (conn *connection) handlePools(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.AllocAsync:
		return conn.allocAsync(request, site)
	case wire.FreeAsync:
		return c.freeAsync(request, site)
	case wire.NextEndedBuffer:
		return handleReply(c.nextEndedBuffer(), nil)
	case wire.NewPool:
		return handleReply(c.newPool(request, site).handle, nil)
	case wire.DestroyPool:
		return replyWith(c.destroyPool(request, site))
	case wire.FindPool:
		return handleReply(c.findPool(request).handle, nil)
	case wire.SetCurrentPool:
		return replyWith(c.setCurrentPool(request, site))
	case wire.GetPoolAttribute:
		return c.poolAttribute(request, site)
	case wire.SetPoolAttribute:
		return replyWith(c.setPoolAttribute(request, site))
	case wire.TrimPool:
		return replyWith(c.trimPool(request, site))
	case wire.SetPoolAccess:
		return replyWith(c.setPoolAccess(request, site))
	case wire.GetPoolAccess:
		return c.poolAccess(request, site)
	case wire.ExportPool:
		return c.exportPool(request, site)
	case wire.ImportPool:
		return handleReply(c.importPool(request, site), nil)
	default:
		return conn.handleVirtualMemory(r)
	}
}

func (conn *connection) handleVirtualMemory(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.ReserveAddresses:
		return conn.reserveAddresses(request, site)
	case wire.NewPhysical:
		return conn.newPhysical(request, site)
	case wire.ReleasePhysical:
		return replyWith(c.releasePhysical(request, site))
	case wire.DescribePhysical:
		return c.describePhysical(request, site)
	case wire.ExportPhysical:
		return handleReply(c.exportPhysical(request, site))
	case wire.ImportPhysical:
		return handleReply(c.importPhysical(request, site))
	case wire.MapPhysical:
		return conn.mapPhysical(request, site)
	case wire.UnmapPhysical:
		return replyWith(c.unmapPhysical(request, site))
	case wire.SetAccess:
		return replyWith(c.setAccess(request, site))
	case wire.FindMapping:
		return c.findMapping(request, site)
	case wire.GetAccess:
		return c.accessAt(request, site)
	default:
		return unhandled
	}
}
