package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleGraphs serves the requests about captures and whole graphs.
func (conn *connection) handleGraphs(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.LaunchGraph:
		return conn.launchGraph(request, site)
	case wire.BeginCapture:
		return replyWith(conn.beginCapture(request, site))
	case wire.EndCapture:
		return conn.endCapture(request, site)
	case wire.DescribeCapture:
		return c.describeCapture(request, site)
	case wire.ChangeFrontier:
		return replyWith(c.changeFrontier(request, site))
	case wire.JoinRows:
		return replyWith(c.joinRows(request))
	case wire.ExchangeCaptureMode:
		return resultReply(wire.Result{Number: int64(conn.exchangeCaptureMode(request.Mode))})
	case wire.NewGraph:
		return handleReply(conn.newGraph(c.contextOn(request.GPU), site).publish(), nil)
	case wire.CloneGraph:
		return handleReply(conn.cloneGraph(request, site))
	case wire.DestroyGraph:
		return replyWith(c.destroyGraph(request, site))
	case wire.Instantiate:
		return handleReply(conn.instantiate(request, site))
	case wire.ExecFlags:
		return c.execFlags(request, site)
	case wire.UpdateExec:
		return conn.updateExec(request, site)
	case wire.UploadGraph:
		_, _, err := c.findExecAndStream(request.Exec, request.Stream, action{name: "graph upload", site: site})
		return replyWith(err)
	case wire.DestroyExec:
		return replyWith(c.destroyExec(request, site))
	case wire.NewUserObject:
		return handleReply(c.newUserObject(request, site))
	case wire.ChangeReferences:
		return replyWith(c.changeReferences(request, site))
	default:
		return conn.handleNodes(r)
	}
}

// handleNodes serves the requests about the nodes of a graph.
func (conn *connection) handleNodes(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.ListNodes:
		return c.listNodes(request, site)
	case wire.DescribeNode:
		return c.describeNode(request, site)
	case wire.FindInClone:
		return handleReply(c.findInClone(request, site))
	case wire.NewDraft:
		return handleReply(conn.newDraft(request, site), nil)
	case wire.AddNode:
		return handleReply(c.addNode(request, site))
	case wire.SetNode:
		return replyWith(c.setNode(request, site))
	case wire.EnableNode:
		return replyWith(c.enableNode(request, site))
	case wire.DestroyNode:
		return replyWith(c.destroyNode(request, site))
	case wire.ChangeEdge:
		return replyWith(c.changeEdge(request, site))
	default:
		return unhandled
	}
}
