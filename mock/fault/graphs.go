package fault

import (
	"context"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// A wrapper cannot reach into a graph. So under a fault no rank captures one: each keeps the groups, and a launch enqueues them anew.

// graph is the groups of calls that were captured.
type graph struct {
	groups   [][]ccl.Call
	launches int
}

// graphs is a device's [ccl.Graphs].
type graphs struct{ device *device }

var errNoGraph = ccl.Errorf(ccl.ErrInvalidArgument, "the graph has been destroyed, or never existed")

func (g graphs) Capture(_ ccl.Stream, record func() error) (ccl.Graph, error) {
	d := g.device
	captured := &graph{}
	d.capturing = captured
	err := record()
	d.capturing = nil
	if err != nil {
		return ccl.Graph{}, err
	}
	d.lastGraph++
	d.graphs[d.lastGraph] = captured
	return ccl.Graph{Handle: d.lastGraph}, nil
}

func (g graphs) Launch(ctx context.Context, handle ccl.Graph, stream ccl.Stream) error {
	launched := g.device.graphs[handle.Handle]
	if launched == nil {
		return errNoGraph
	}
	launched.launches++
	for _, group := range launched.groups {
		for i := range group {
			group[i].Stream = stream
		}
		if err := g.device.enqueue(ctx, group, launched.launches); err != nil {
			return err
		}
	}
	return nil
}

func (g graphs) Destroy(handle ccl.Graph) error {
	d := g.device
	if d.graphs[handle.Handle] == nil {
		return errNoGraph
	}
	delete(d.graphs, handle.Handle)
	return d.destroyOwedPreMuls()
}

// keep adds a group to the graph.
func (g *graph) keep(group []ccl.Call) { g.groups = append(g.groups, slices.Clone(group)) }
