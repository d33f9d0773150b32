package model

import (
	"slices"
	"time"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A program may still destroy a graph while a non-blocking finalize is in progress, or while another thread is in an abort.
// So those two wait for the graph as NCCL's do, and are a mistake only if the wait does not end.

// polledFinalize is a non-blocking finalize that a graph holds up.
type polledFinalize struct {
	lastPolled time.Time
	waited     time.Duration
}

// blockedAbort has done its work, and returns when the operation is done.
type blockedAbort struct {
	action action
	// test is that of its thread.
	test      string
	members   []*member
	operation *operation
	timer     *timer
}

// handleCommEnd sees the requests of a client that has captured calls, and takes those that must wait for a graph.
func (conn *connection) handleCommEnd(r *request) Reply {
	switch request := r.Request.(type) {
	case wire.FinalizeComm:
		if m, ok := conn.client.objects[request.Comm].(*member); ok && request.Mode == wire.ModePoll {
			return conn.client.pollFinalize(m, r.Site)
		}
	case wire.AbortComm:
		return conn.abortBesideGraphs(r)
	}
	conn.checkGraphsAreGone(r)
	return unhandled
}

// graphThatDelays describes a graph of any thread's for which NCCL would wait.
func (c *client) graphThatDelays(m *member) trace.Resource {
	if !m.isKeptByGraphs() {
		return trace.Resource{}
	}
	return c.graphThatHolds(m, nil)
}

// pollFinalize keeps the finalize in progress while there is a graph, until the program has polled for the whole timeout.
// As in [wait.poll], only the start of a long time away counts.
func (c *client) pollFinalize(m *member, site string) Reply {
	state, now, timeout := &c.captures, c.model.now, c.model.config.Timeout
	polled, isKnown := state.finalizes[m]
	delete(state.finalizes, m)
	if state.counts[m] == nil || m.failure() != nil {
		return unhandled
	}
	holder := c.graphThatDelays(m)
	if holder.What == "" {
		return unhandled
	}
	if isKnown {
		polled.waited += min(now.Sub(polled.lastPolled), timeout/4)
	}
	if timeout > 0 && polled.waited > timeout {
		delete(state.counts, m)
		_ = c.record(outlivedBy(holder, m, action{name: "finalize, polled", site: site}, "has waited "+timeout.String()))
		return unhandled
	}
	polled.lastPolled = now
	if state.finalizes == nil {
		state.finalizes = map[*member]polledFinalize{}
	}
	state.finalizes[m] = polled
	return replyWith(wire.ErrNotReady)
}

// abortBesideGraphs aborts at once, and holds the reply back while only other threads have graphs.
// The timeout proves nothing about what those threads will do, so it ends the wait with no more than a remark.
func (conn *connection) abortBesideGraphs(r *request) Reply {
	c, m := conn.client, conn.model
	members, name := c.endingMembers(r.Request)
	members = slices.DeleteFunc(members, func(ending *member) bool {
		isExcused := ending.failure() != nil && c.mayGiveUp()
		return isExcused || c.graphThatDelays(ending).What == "" || c.graphThatHolds(ending, conn.thread).What != ""
	})
	conn.checkGraphsAreGone(r)
	if len(members) == 0 {
		return unhandled
	}
	reply := conn.handleComms(r)
	if reply.Err != nil {
		return reply
	}
	abort := &blockedAbort{action: action{name: name, site: r.Site}, test: c.tests.current, members: members, operation: newOperation()}
	c.captures.aborts = append(c.captures.aborts, abort)
	if timeout := m.config.Timeout; timeout > 0 {
		abort.timer = m.after(timeout, func() {
			if err := abort.outlived("has waited " + timeout.String()); err != nil {
				m.remark(err)
			}
			c.endAbort(abort)
		})
	}
	return conn.await(abort.operation, wire.ModeBlock, wait{action: abort.action, finish: func() Reply { return reply }})
}

// outlived returns the finding for a graph that still holds the abort up, or nil.
func (abort *blockedAbort) outlived(wait string) error {
	for _, m := range abort.members {
		if holder := m.client().graphThatDelays(m); holder.What != "" {
			return outlivedBy(holder, m, abort.action, wait)
		}
	}
	return nil
}

func (c *client) endAbort(abort *blockedAbort) {
	c.captures.aborts = without(c.captures.aborts, abort)
	c.model.stopTimer(abort.timer)
	c.model.submit(abort.operation)
}

// endAbortsWithoutGraphs is called when a graph may have gone.
func (c *client) endAbortsWithoutGraphs() {
	for _, abort := range slices.Clone(c.captures.aborts) {
		if !slices.ContainsFunc(abort.members, func(m *member) bool { return c.graphThatDelays(m).What != "" }) {
			c.endAbort(abort)
		}
	}
}

// failBlockedAborts is for a program whose threads are all blocked, so that none of them can destroy a graph.
func (m *Model) failBlockedAborts() {
	for _, c := range m.sortedClients() {
		for _, abort := range slices.Clone(c.captures.aborts) {
			if err := abort.outlived("would wait for ever"); err != nil {
				_ = m.recordAgainst([]*client{c}, abort.test, err)
			}
			c.endAbort(abort)
		}
	}
}
