package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// executable is an executable graph: a copy of a graph, which can be launched.
type executable struct {
	graph *graph
	flags uint64
	// source is the handle of the graph that it was instantiated from, or last updated from.
	source uint64
	// plan is nil from a change until the next launch.
	plan *plan
	// lastLaunch is the end of its latest launch, after which the next one runs.
	lastLaunch recording
	launches   int
}

func (e *executable) resource() trace.Resource {
	return trace.Resource{What: "executable graph", Site: e.graph.site}
}

func (e *executable) context(*client) *deviceContext { return e.graph.device }

func (conn *connection) instantiate(request wire.Instantiate, site string) (uint64, error) {
	c := conn.client
	act := action{name: "instantiation", site: site}
	g, err := find[*graph](c, request.Graph, "graph", act)
	if err != nil {
		return 0, err
	}
	if n := g.nodeInCycle(); n != nil {
		return 0, c.refusal(invalidArgument, act, "the %s depends on itself", n)
	}
	if other, ok := c.objects[g.instance].(*executable); ok && other.source == g.handle && g.memoryNode() != nil {
		return 0, c.refusal(invalidArgument, act, "the graph has the %s, and so may have only one executable graph: that created%s is not destroyed",
			g.memoryNode(), at(other.graph.site))
	}
	e := &executable{graph: g.clone(), flags: request.Flags, source: g.handle}
	e.graph.site, e.graph.thread, e.graph.isEmbedded = site, conn.thread, false
	g.instance = c.add(e)
	return g.instance, nil
}

func (c *client) execFlags(request wire.ExecFlags, site string) Reply {
	e, err := find[*executable](c, request.Exec, "executable graph", action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	return resultReply(wire.Result{Number: int64(e.flags)})
}

// updateExec fails with no mistake if the graphs differ: programs try an update, and otherwise instantiate afresh.
func (conn *connection) updateExec(request wire.UpdateExec, site string) Reply {
	c := conn.client
	act := action{name: "update", site: site}
	e, err := find[*executable](c, request.Exec, "executable graph", act)
	if err != nil {
		return replyWith(err)
	}
	g, err := find[*graph](c, request.Graph, "graph", act)
	if err != nil {
		return replyWith(err)
	}
	if info := difference(e.graph, g); info.Outcome != wire.UpdateDone {
		reply := replyWith(ccl.Errorf(wire.ErrUpdateFailed,
			"the graph created%s differs in shape from the one instantiated%s", at(g.site), at(e.graph.site)))
		reply.Result.Update = info
		return reply
	}
	updated := g.clone()
	updated.takeIdentity(e.graph)
	e.disposeAfterLaunches()
	e.graph, e.plan, e.source = updated, nil, g.handle
	return Reply{}
}

// difference says why the old graph cannot take on the work of the new one, if it cannot. Nodes pair off in the order of their making.
func difference(old, updated *graph) wire.UpdateInfo {
	if len(old.nodes) != len(updated.nodes) {
		return wire.UpdateInfo{Outcome: wire.UpdateTopologyChanged}
	}
	pairs := map[*node]*node{}
	for i, n := range updated.nodes {
		pairs[n] = old.nodes[i]
	}
	for _, n := range updated.nodes {
		pair := pairs[n]
		stray := slices.IndexFunc(n.before, func(earlier *node) bool { return !slices.Contains(pair.before, pairs[earlier]) })
		switch {
		case len(n.before) != len(pair.before):
			return wire.UpdateInfo{Outcome: wire.UpdateTopologyChanged, Node: n.handle}
		case stray >= 0:
			return wire.UpdateInfo{Outcome: wire.UpdateTopologyChanged, Node: n.handle, From: n.before[stray].handle}
		case n.kind != pair.kind:
			return wire.UpdateInfo{Outcome: wire.UpdateKindChanged, Node: n.handle}
		case n.device != pair.device && n.kind <= wire.NodeFill:
			return wire.UpdateInfo{Outcome: wire.UpdateParametersChanged, Node: n.handle}
		case n.child != nil:
			if within := difference(pair.child, n.child); within.Outcome != wire.UpdateDone {
				return within
			}
		}
	}
	return wire.UpdateInfo{}
}

// takeIdentity makes the graph stand for an old one of the same shape: the program goes on naming its nodes by the first originals.
func (g *graph) takeIdentity(old *graph) {
	g.site, g.thread, g.isEmbedded = old.site, old.thread, old.isEmbedded
	for i, n := range g.nodes {
		n.original, n.isDisabled = old.nodes[i].original, old.nodes[i].isDisabled
		if n.child != nil {
			n.child.takeIdentity(old.nodes[i].child)
		}
	}
}

func (c *client) destroyExec(request wire.DestroyExec, site string) error {
	e, err := find[*executable](c, request.Exec, "executable graph", action{name: "destroy", site: site})
	if err != nil {
		return err
	}
	e.disposeAfterLaunches()
	c.release(request.Exec, "destroyed", site)
	return nil
}

func (e *executable) disposeAfterLaunches() {
	if e.graph.holdsAnything() {
		e.afterLaunches(e.graph.dispose)
	}
}

// holdsAnything reports whether the graph, or one within it, keeps something alive.
func (g *graph) holdsAnything() bool {
	return len(g.references) > 0 || len(g.memory) > 0 ||
		slices.ContainsFunc(g.nodes, func(n *node) bool { return n.child != nil && n.child.holdsAnything() })
}

// afterLaunches calls dispose once the launches so far are done.
func (e *executable) afterLaunches(dispose func()) {
	last := e.lastLaunch.marker
	if last.isDone() {
		dispose()
		return
	}
	release := e.graph.device.client.captures.host.reserve() // for any destructor
	earlier := last.onDone
	last.onDone = func() {
		if earlier != nil {
			earlier()
		}
		dispose()
		release()
	}
}
