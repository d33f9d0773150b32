package model

import (
	"slices"

	"github.com/allcheck/allcheck/mock/internal/wire"
)

// A node that the program adds or changes by itself is captured too: the library makes the ordinary requests on a draft stream.

func (conn *connection) newDraft(request wire.NewDraft, site string) uint64 {
	c := conn.client
	s := &stream{device: c.contextOn(request.GPU), site: site}
	s.handle = c.add(s)
	conn.startCapture(s, conn.newGraph(s.device, site), wire.CaptureRelaxed, site).isDraft = true
	return s.handle
}

// takeWork ends the draft, and returns what it has recorded. A child is still the program's graph: see [nodeWork.withOwnChild].
func (c *client) takeWork(given wire.NodeWork, act action) (nodeWork, error) {
	s, ok := c.objects[given.Draft].(*stream)
	if !ok || s.capture == nil || !s.capture.isDraft {
		return nodeWork{}, wire.ErrBadRequest
	}
	work := nodeWork{kind: given.Kind, site: act.site, device: s.device}
	for _, n := range s.capture.graph.nodes {
		work.requests = append(work.requests, n.requests...)
	}
	s.capture.stop()
	c.forget(s.handle)
	if given.Kind != wire.NodeChild {
		return work, nil
	}
	var err error
	work.child, err = find[*graph](c, given.Child, "child graph", act)
	return work, err
}

// withOwnChild returns the work with a copy of its child, if it has one.
func (work nodeWork) withOwnChild() nodeWork {
	if work.child != nil {
		work.child = work.child.clone()
		work.child.isEmbedded = true
	}
	return work
}

// findNodes returns nodes of the graph, none of which may be listed twice.
func (g *graph) findNodes(refs []wire.NodeRef, act action) ([]*node, error) {
	c := g.device.client
	var nodes []*node
	for _, ref := range refs {
		n, err := find[*node](c, ref.Node, "node", act)
		switch {
		case err != nil:
			return nil, err
		case n.graph != g:
			return nil, c.refusal(invalidArgument, act, "the %s is a node of another graph", n)
		case slices.Contains(nodes, n):
			return nil, c.refusal(invalidArgument, act, "the %s is given twice", n)
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

func (c *client) addNode(request wire.AddNode, site string) (uint64, error) {
	act := action{name: "addition of a node", site: site}
	work, err := c.takeWork(request.Work, act)
	if err != nil {
		return 0, err
	}
	g, err := find[*graph](c, request.Graph, "graph", act)
	if err != nil {
		return 0, err
	}
	before, err := g.findNodes(request.After, act)
	if err != nil {
		return 0, err
	}
	n := &node{nodeWork: work.withOwnChild(), before: before}
	g.add(n)
	return n.handle, nil
}

// findNodeIn returns the node or, unless the handle of the executable graph is 0, that graph and its copy of the node.
func (c *client) findNodeIn(execHandle, nodeHandle uint64, act action) (*executable, *node, error) {
	if execHandle == 0 {
		n, err := find[*node](c, nodeHandle, "node", act)
		return nil, n, err
	}
	e, err := find[*executable](c, execHandle, "executable graph", act)
	if err != nil {
		return nil, nil, err
	}
	n := e.graph.copyOf(nodeHandle)
	if n == nil {
		return nil, nil, c.refusal(invalidArgument, act, "the node was not in the graph that was instantiated%s", at(e.graph.site))
	}
	return e, n, nil
}

// copyOf returns the node, of the graph or of one within it, that was copied from the one with that handle, or nil.
func (g *graph) copyOf(original uint64) *node {
	for _, n := range g.nodes {
		if n.original == original && original != 0 {
			return n
		}
		if n.child == nil {
			continue
		}
		if within := n.child.copyOf(original); within != nil {
			return within
		}
	}
	return nil
}

func (c *client) setNode(request wire.SetNode, site string) error {
	act := action{name: "change of a node", site: site}
	work, err := c.takeWork(request.Work, act)
	if err != nil {
		return err
	}
	e, n, err := c.findNodeIn(request.Exec, request.Node, act)
	switch {
	case err != nil:
		return err
	case n.kind != work.kind:
		return c.refusal(invalidArgument, act, "the node is a %s, and no %s", n, nodeNames[work.kind])
	case e != nil && work.child != nil && difference(n.child, work.child).Outcome != wire.UpdateDone:
		return c.refusal(invalidArgument, act, "the new child graph has another shape than the %s", n)
	}
	replaced := n.nodeWork
	n.nodeWork = work.withOwnChild()
	if e != nil {
		e.plan = nil
		e.afterLaunches(replaced.disposeChild)
		return nil
	}
	replaced.disposeChild()
	if n.child != nil {
		n.child.publish()
	}
	return nil
}

func (c *client) enableNode(request wire.EnableNode, site string) error {
	act := action{name: "change of a node", site: site}
	e, n, err := c.findNodeIn(request.Exec, request.Node, act)
	switch {
	case err != nil:
		return err
	case e == nil || n.kind > wire.NodeFill:
		return c.refusal(invalidArgument, act, "only an executable graph's kernels, copies and fills can be disabled, and not the %s", n)
	}
	n.isDisabled = !request.Enabled
	e.plan = nil
	return nil
}

func (c *client) destroyNode(request wire.DestroyNode, site string) error {
	act := action{name: "destroy", site: site}
	n, err := find[*node](c, request.Node, "node", act)
	if err != nil {
		return err
	}
	g := n.graph
	if g.isUnfinished {
		return c.refusal(graphInCapture, act, "the capture of the node's graph has not been ended")
	}
	g.nodes = without(g.nodes, n)
	for _, other := range g.nodes {
		other.before = without(other.before, n)
	}
	c.release(n.handle, "destroyed", site)
	n.dispose()
	return nil
}

func (c *client) changeEdge(request wire.ChangeEdge, site string) error {
	act := action{name: "change of a dependency", site: site}
	g, err := find[*graph](c, request.Graph, "graph", act)
	if err != nil {
		return err
	}
	ends, err := g.findNodes([]wire.NodeRef{{Node: request.From}, {Node: request.To}}, act)
	if err != nil {
		return err
	}
	from, to := ends[0], ends[1]
	switch exists := slices.Contains(to.before, from); {
	case request.Remove && exists:
		to.before = without(to.before, from)
	case request.Remove:
		return c.refusal(invalidArgument, act, "the %s does not depend on the %s", to, from)
	case exists:
		return c.refusal(invalidArgument, act, "the %s already depends on the %s", to, from)
	default:
		to.before = append(to.before, from)
	}
	return nil
}
