package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// checkGraphsAreGone records a finding if a thread ends a communicator that one of its own graphs has captured. NCCL would wait for
// that graph to be destroyed (commDestroySync in its init.cc), which is left to any other thread that has made one.
func (conn *connection) checkGraphsAreGone(r *request) {
	ending, name := conn.client.endingMembers(r.Request)
	for _, m := range ending {
		holder := conn.client.graphThatHolds(m, conn.thread)
		delete(conn.client.captures.counts, m)
		if holder.What == "" || !m.isKeptByGraphs() || m.failure() != nil && conn.client.mayGiveUp() {
			continue
		}
		_ = conn.client.record(outlivedBy(holder, m, action{name: name, site: r.Site}, "would wait for ever")) // the mock need not wait
	}
}

// isKeptByGraphs reports whether NCCL would wait for a graph that has captured one of the member's calls.
// With one rank it only copies or scales (taskAppend in its enqueue.cc), and keeps nothing in the graph.
func (m *member) isKeptByGraphs() bool { return m.comm != nil && len(m.comm.members) > 1 }

// outlivedBy returns the finding for a graph that holds up the end of the member. The wait is as in "would wait for ever".
func outlivedBy(holder trace.Resource, m *member, act action, wait string) error {
	rest := ccl.Errorf(ccl.ErrDeadlock, ": %s: NCCL %s for the %s created%s to be destroyed, "+
		"since that has captured a call on the communicator", act, wait, holder.What, at(holder.Site))
	return finding.Of([]int{m.label}, rest).Titled("a graph outlives its communicator in " + act.brief())
}

// endingMembers returns the members for whose graphs the request would wait, and the request's name.
// Where a process has several ranks of a communicator, the last destroy or abort waits for all of theirs.
func (c *client) endingMembers(request wire.Request) (ending []*member, name string) {
	var handle uint64
	switch request := request.(type) {
	case wire.FinalizeComm:
		if m, ok := c.objects[request.Comm].(*member); ok && request.Mode != wire.ModePoll && c.captures.counts[m] != nil {
			return []*member{m}, "finalize"
		}
	case wire.DestroyComm:
		if request.Mode != wire.ModePoll {
			handle, name = request.Comm, "destroy"
		}
	case wire.AbortComm:
		handle, name = request.Comm, "abort"
	}
	m, ok := c.objects[handle].(*member)
	if !ok || m.comm == nil || slices.ContainsFunc(c.members, func(other *member) bool { return other != m && other.comm == m.comm }) {
		return nil, ""
	}
	return slices.DeleteFunc(slices.Clone(m.comm.members), func(other *member) bool { return c.captures.counts[other] == nil }), name
}

// graphThatHolds describes the oldest graph, executable or not, that has a call of the member's. It may be none.
// Unless the maker is nil, only that thread's graphs count.
func (c *client) graphThatHolds(m *member, maker *thread) trace.Resource {
	for _, handle := range c.handles() {
		g, _ := c.objects[handle].(*graph)
		if e, ok := c.objects[handle].(*executable); ok {
			g = e.graph
		}
		if g == nil || g.isEmbedded || maker != nil && g.thread != maker {
			continue
		}
		if g.anyRequest(func(work captured) bool { return slices.Contains(work.members, m) }) {
			return c.objects[handle].resource()
		}
	}
	return trace.Resource{}
}
