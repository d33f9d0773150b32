package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleCalls serves the requests about a communicator's calls, and the memory that it is told of.
// It also refuses any other request that relies on a call which has yet to be launched.
func (conn *connection) handleCalls(r *request) Reply {
	c, site := conn.client, r.Site
	if err := conn.checkUnlaunched(r); err != nil {
		return replyWith(err)
	}
	switch request := r.Request.(type) {
	case wire.Enqueue:
		calls, err := c.issueGroup(request, r.fault.effects)
		if request.InProgress {
			conn.thread.leaveInProgress(calls)
		}
		reply := replyWith(err)
		reply.Deferred = request.DeferReply
		return reply
	case wire.AwaitLaunch:
		return conn.awaitLaunch(request, site)
	case wire.CheckLaunchEvent:
		return replyWith(c.checkLaunchEvent(request, site))
	case wire.HoldCalls:
		conn.thread.holdCalls(request.Calls)
		return Reply{}
	case wire.DropHeldCalls:
		conn.thread.dropHeldCalls(func(heldCall) bool { return true })
		return numberReply(c.model.findings.mistakes)
	case wire.Register:
		return handleReply(c.register(request, site))
	case wire.RegisterWindow:
		return handleReply(c.registerWindow(request, site))
	case wire.WindowAddress:
		return c.windowAddress(request, site)
	case wire.Deregister:
		return replyWith(c.deregister(request, site))
	default:
		return unhandled
	}
}

// checkUnlaunched returns a finding if the request relies on a call that is in progress, or in the thread's open group.
func (conn *connection) checkUnlaunched(r *request) error {
	for _, m := range conn.client.members {
		if m.extras.inProgress != nil {
			if err := m.checkInProgress(conn.thread, r); err != nil {
				return err
			}
		}
		if len(m.extras.held) > 0 {
			if err := m.checkHeld(conn.thread, r); err != nil {
				return err
			}
		}
	}
	return nil
}
