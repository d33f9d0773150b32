package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleComms serves the requests about the making and ending of communicators.
func (conn *connection) handleComms(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.ClaimHost:
		c.claimedHost = request.Hash
		return Reply{}
	case wire.NewID:
		return handleReply(c.model.uniqueIDFor(request.Address), nil)
	case wire.Connect:
		return conn.connect(request, nil, site)
	case wire.JoinGroup:
		return conn.joinGroup(request, site)
	case wire.NewSubgroup:
		return handleReply(c.newSubgroup(request, site))
	case wire.AnnounceGroup:
		return conn.announceGroup(request, site)
	case wire.UseGPU:
		return conn.useGPU(request, site)
	case wire.SyncFramework:
		return conn.syncFramework()
	case wire.NoteKernels:
		c.model.findings.isUsed = true
		return Reply{}
	case wire.Split:
		return handleReply(c.split(request, site))
	case wire.Shrink:
		return handleReply(c.shrink(request, site))
	case wire.GrowID:
		return handleReply(c.growID(request, site))
	case wire.SuspendComm:
		return replyWith(c.suspend(request, site))
	case wire.RevokeComm:
		return replyWith(c.revoke(request, site))
	case wire.AsyncError:
		return replyWith(c.asyncError(request, site))
	case wire.AwaitComm:
		return conn.awaitComm(request, site)
	case wire.FinalizeComm:
		return conn.finalizeComm(request, site)
	case wire.DestroyComm:
		return conn.destroyComm(request, site)
	case wire.AbortComm:
		return replyWith(c.abortComm(request, site))
	default:
		return unhandled
	}
}
