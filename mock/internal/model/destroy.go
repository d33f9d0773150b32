package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// finalizeComm waits for the member's calls, after which it takes no more.
func (conn *connection) finalizeComm(request wire.FinalizeComm, site string) Reply {
	act := action{name: "finalize", site: site}
	m, err := conn.client.findReadyMember(request.Comm, act)
	if err != nil {
		return replyWith(err)
	}
	if m.finalized {
		return replyWith(conn.client.misuse(unusableComm, act, "the communicator was already finalized"))
	}
	return conn.afterLastCall(m, request.Mode, act, func() { m.finalized = true })
}

// destroyComm waits for the member's calls, and releases it.
func (conn *connection) destroyComm(request wire.DestroyComm, site string) Reply {
	c := conn.client
	act := action{name: "destroy", site: site}
	m, err := c.findFormedMember(request.Comm, act)
	if err != nil {
		return replyWith(err)
	}
	if m.toldErr != nil {
		return replyWith(c.misuse(failedComm, act, "only an abort releases a communicator that has failed: %s", m.toldErr))
	}
	return conn.afterLastCall(m, request.Mode, act, func() {
		m.warnOfDestroyOrder(site)
		c.release(m.handle, "destroyed", site)
		m.depart(departure{how: "destroyed the " + m.noun(), site: site, kind: ccl.ErrMismatch, loss: m.lossAtDestroy})
	})
}

// afterLastCall waits for the member's calls and then calls proceed. As in NCCL, it does not proceed once the communicator has failed.
func (conn *connection) afterLastCall(m *member, mode wire.Mode, act action, proceed func()) Reply {
	var last *operation
	if m.lastCall != nil {
		last = m.lastCall.operation
	}
	if len(m.extras.meetings) > 0 {
		last = afterAll(append(slices.Clone(m.extras.meetings), last))
	}
	finish := func() Reply {
		if err := m.failure(); err != nil {
			return replyWith(err)
		}
		m.markLastCallSynced()
		proceed()
		return Reply{}
	}
	return conn.await(last, mode, wait{action: act, finish: finish})
}

// abortComm releases the member at once. Its pending calls are cut short.
func (c *client) abortComm(request wire.AbortComm, site string) error {
	m, err := find[*member](c, request.Comm, "communicator", action{name: "abort", site: site})
	if err != nil {
		return err
	}
	c.release(m.handle, "aborted", site)
	c.model.pardonDeathsIn(m.comm)
	why := departure{how: "aborted the " + m.noun(), site: site, kind: ccl.ErrRemote}
	if c.isProgram {
		why.loss = &loss{how: why.how, site: site, kind: byAbort}
	}
	m.depart(why)
	m.markLastCallSynced()
	return nil
}

// markLastCallSynced records that the host has seen the member's last call end, if it has ended.
func (m *member) markLastCallSynced() {
	if last := m.lastCall; last != nil && last.over {
		last.stream.markSynced(last.position)
		m.markLaunchesSynced()
	}
}
