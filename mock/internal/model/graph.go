package model

import (
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// graph is a CUDA graph: requests that have been put off, and the order among them.
type graph struct {
	device *deviceContext
	// handle is 0 for one that the program cannot name, as are the handles of its nodes: a draft, or an executable graph's copy.
	handle uint64
	site   string
	thread *thread
	// nodes are in the order of their making.
	nodes []*node
	// references are those that it holds to user objects.
	references map[*userObject]int
	// memory is what its nodes allocate.
	memory []*graphMemory
	// instance is the handle of the executable graph that was last instantiated from it, or 0.
	instance uint64
	// isEmbedded is set for a node's child, which goes with the node. isUnfinished is set until its capture has been ended.
	isEmbedded, isUnfinished bool
}

// node is a part of a graph, which runs after those in before.
type node struct {
	nodeWork
	// graph is nil once the node has been destroyed.
	graph  *graph
	handle uint64
	// original is the handle of the node of which it is a copy, or 0.
	original   uint64
	before     []*node
	isDisabled bool
}

// nodeWork is what a node does: its requests one after another on its GPU, or else its child.
type nodeWork struct {
	kind     wire.NodeKind
	site     string
	device   *deviceContext
	requests []captured
	child    *graph
}

var nodeNames = map[wire.NodeKind]string{
	wire.NodeKernel: "kernel", wire.NodeCopy: "copy", wire.NodeFill: "fill", wire.NodeHost: "host function", wire.NodeChild: "child graph",
	wire.NodeEmpty: "empty node", wire.NodeWaitEvent: "wait for an event", wire.NodeRecordEvent: "record",
	wire.NodeAlloc: "alloc", wire.NodeFree: "free",
}

// String is as in "all-reduce at train.c:88".
func (n *node) String() string {
	for _, work := range n.requests {
		if group, ok := work.request.(wire.Enqueue); ok {
			return group.Calls[0].Kind.String() + at(n.site)
		}
	}
	return nodeNames[n.kind] + at(n.site)
}

func (*node) resource() trace.Resource         { return trace.Resource{} }
func (n *node) context(*client) *deviceContext { return n.device }

func (g *graph) resource() trace.Resource {
	switch {
	case g.isEmbedded:
		return trace.Resource{}
	case g.isUnfinished:
		return trace.Resource{What: "capture that was never ended", Site: g.site}
	default:
		return trace.Resource{What: "graph", Site: g.site}
	}
}

func (g *graph) context(*client) *deviceContext { return g.device }

// newGraph returns one with no handle.
func (conn *connection) newGraph(device *deviceContext, site string) *graph {
	return &graph{device: device, site: site, thread: conn.thread, references: map[*userObject]int{}}
}

// publish gives handles to the graph and all that is in it, and returns the graph's.
func (g *graph) publish() uint64 {
	g.handle = g.device.client.add(g)
	for _, n := range g.nodes {
		n.publish()
	}
	return g.handle
}

func (n *node) publish() {
	n.handle = n.graph.device.client.add(n)
	if n.child != nil {
		n.child.publish()
	}
}

func (g *graph) add(n *node) {
	n.graph = g
	g.nodes = append(g.nodes, n)
	if g.handle != 0 {
		n.publish()
	}
}

// clone returns a copy with no handle, which holds what the graph does.
func (g *graph) clone() *graph {
	copied := &graph{device: g.device, site: g.site, thread: g.thread, references: maps.Clone(g.references), isEmbedded: g.isEmbedded}
	for object, count := range g.references {
		object.references += count
	}
	copied.memory = slices.Clone(g.memory)
	for _, memory := range g.memory {
		memory.graphs++
	}
	copies := map[*node]*node{}
	for _, n := range g.nodes {
		copies[n] = &node{nodeWork: n.nodeWork, original: n.handle}
		if n.child != nil {
			copies[n].child = n.child.clone()
		}
		copied.add(copies[n])
	}
	for _, n := range g.nodes {
		for _, earlier := range n.before {
			copies[n].before = append(copies[n].before, copies[earlier])
		}
	}
	return copied
}

// dispose lets go of all that the graph holds, but not of its own handle.
func (g *graph) dispose() {
	for _, n := range g.nodes {
		n.dispose()
	}
	for _, object := range sortedObjects(g.references) {
		object.drop(g.references[object])
	}
	for _, memory := range g.memory {
		memory.drop()
	}
	g.nodes, g.memory = nil, nil
	clear(g.references)
}

// dispose leaves no note of the node's handle, since a graph may have very many.
func (n *node) dispose() {
	c := n.graph.device.client
	c.forget(n.handle)
	n.disposeChild()
	n.graph = nil
}

func (work nodeWork) disposeChild() {
	if g := work.child; g != nil {
		g.dispose()
		g.device.client.forget(g.handle)
	}
}

// anyRequest reports whether the test holds for a request of the graph's, or of a graph within it.
func (g *graph) anyRequest(test func(captured) bool) bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.requests, test) || n.child != nil && n.child.anyRequest(test)
	})
}

// ancestry returns the nodes, and all that they run after.
func ancestry(nodes []*node) map[*node]bool {
	seen := map[*node]bool{}
	for todo := slices.Clone(nodes); len(todo) > 0; todo = todo[1:] {
		if n := todo[0]; !seen[n] {
			seen[n] = true
			todo = append(todo, n.before...)
		}
	}
	return seen
}

// withNew returns the list, followed by those of the others that it lacks. It changes neither.
func withNew[T comparable](list, others []T) []T {
	list = slices.Clip(list)
	for _, other := range others {
		if !slices.Contains(list, other) {
			list = append(list, other)
		}
	}
	return list
}

func (conn *connection) cloneGraph(request wire.CloneGraph, site string) (uint64, error) {
	act := action{name: "clone", site: site}
	g, err := find[*graph](conn.client, request.Graph, "graph", act)
	if err != nil {
		return 0, err
	}
	if n := g.memoryNode(); n != nil {
		return 0, conn.client.refusal(invalidArgument, act, "a graph that allocates or frees cannot be cloned, and this has the %s", n)
	}
	copied := g.clone()
	copied.site, copied.thread, copied.isEmbedded = site, conn.thread, false
	return copied.publish(), nil
}

func (c *client) destroyGraph(request wire.DestroyGraph, site string) error {
	act := action{name: "destroy", site: site}
	g, err := find[*graph](c, request.Graph, "graph", act)
	switch {
	case err != nil:
		return err
	case g.isEmbedded:
		return c.refusal(invalidArgument, act, "the graph belongs to a node of another")
	case g.isUnfinished:
		return c.refusal(graphInCapture, act, "the graph's capture has not been ended")
	}
	g.dispose()
	c.release(g.handle, "destroyed", site)
	return nil
}

var graphInCapture = cudaMistake(wire.ErrIllegalState, "unfinished capture in")
