package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

func (c *client) listNodes(request wire.ListNodes, site string) Reply {
	nodes, err := c.nodeList(request, action{name: "query", site: site})
	reply := replyWith(err)
	reply.Result.Number = int64(len(nodes))
	if request.Index >= 0 && request.Index < len(nodes) {
		reply.Result.Handle = nodes[request.Index].handle
	}
	return reply
}

func (c *client) nodeList(request wire.ListNodes, act action) ([]*node, error) {
	switch request.List {
	case wire.ListAll, wire.ListRoots:
		g, err := find[*graph](c, request.Of, "graph", act)
		if err != nil {
			return nil, err
		}
		if request.List == wire.ListAll {
			return g.nodes, nil
		}
		return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return len(n.before) > 0 }), nil
	case wire.ListBefore, wire.ListAfter:
		n, err := find[*node](c, request.Of, "node", act)
		if err != nil {
			return nil, err
		}
		if request.List == wire.ListBefore {
			return n.before, nil
		}
		return slices.DeleteFunc(slices.Clone(n.graph.nodes), func(later *node) bool { return !slices.Contains(later.before, n) }), nil
	default:
		s, err := find[*stream](c, request.Of, "stream", act)
		if err != nil {
			return nil, err
		}
		return s.frontier, nil
	}
}

func (c *client) describeNode(request wire.DescribeNode, site string) Reply {
	_, n, err := c.findNodeIn(request.Exec, request.Node, action{name: "query", site: site})
	if err != nil {
		return replyWith(err)
	}
	result := wire.Result{Node: wire.NodeInfo{Kind: n.kind, Graph: n.graph.handle, Enabled: !n.isDisabled}}
	if n.child != nil {
		result.Node.Child = n.child.handle
	}
	for _, work := range n.requests {
		switch made := work.request.(type) {
		case wire.RecordEvent:
			result.Node.Event = made.Event
		case wire.WaitEvent:
			result.Node.Event = made.Event
		case wire.EnqueueHostCall:
			result.HostCall = made.Call
		}
	}
	return resultReply(result)
}

// findInClone fails, with no mistake, if the clone has no copy of the node.
func (c *client) findInClone(request wire.FindInClone, site string) (uint64, error) {
	g, err := find[*graph](c, request.Clone, "graph", action{name: "query", site: site})
	if err != nil {
		return 0, err
	}
	n := g.copyOf(request.Node)
	if n == nil {
		return 0, ccl.Errorf(wire.ErrNoSuchNode, "the graph created%s has no copy of the node", at(g.site))
	}
	return n.handle, nil
}
