//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// graph is an executable graph, or one that is being captured.
type graph struct {
	native C.CUgraphExec
	// comms are those that it has calls of.
	comms []*comm
}

// graphs implements [ccl.Graphs].
type graphs struct{ device *device }

// Capture is in CUDA's thread-local mode, so what the library's own threads do meanwhile cannot spoil it.
func (g graphs) Capture(on ccl.Stream, record func() error) (ccl.Graph, error) {
	d := g.device
	s, err := d.findStream(on)
	if err != nil {
		return ccl.Graph{}, err
	}
	if d.capturing != nil {
		return ccl.Graph{}, ccl.Errorf(ccl.ErrInvalidArgument, "a capture is under way already")
	}
	if err := gpuError("beginning a capture", C.call_capture_begin(s.native, C.AC_CAPTURE_THREAD_LOCAL)); err != nil {
		return ccl.Graph{}, err
	}
	made := &graph{}
	d.capturing = made
	recordErr := record()
	d.capturing = nil
	if err := made.finishCapture(s, recordErr); err != nil {
		return ccl.Graph{}, err
	}
	handle := d.newHandle()
	d.graphs[handle] = made
	return ccl.Graph{Handle: handle}, nil
}

// finishCapture ends the stream's capture, and makes the graph executable unless recording it has failed.
func (g *graph) finishCapture(s *stream, recordErr error) error {
	var captured C.CUgraph
	if err := gpuError("ending a capture", C.call_capture_end(s.native, &captured)); err != nil {
		return errors.Join(recordErr, err)
	}
	err := recordErr
	if err == nil {
		var native C.CUgraphExec
		err = gpuError("instantiating a graph", C.call_graph_instantiate(&native, captured, 0))
		g.native = native
	}
	destroyErr := gpuError("destroying a captured graph", C.call_graph_destroy(captured))
	return errors.Join(err, destroyErr)
}

func (g graphs) Launch(_ context.Context, handle ccl.Graph, on ccl.Stream) error {
	d := g.device
	launched, graphErr := find(d, d.graphs, handle.Handle, "graph")
	s, streamErr := d.findStream(on)
	if err := errors.Join(graphErr, streamErr); err != nil {
		return err
	}
	var calls []resolvedCall
	for _, c := range launched.comms {
		if !c.isLive() {
			return errAbortedEarlier
		}
		calls = append(calls, resolvedCall{comm: c, stream: s})
	}
	if err := d.beginLaunch(calls); err != nil {
		return err
	}
	d.noteLaunch(calls)
	return gpuError("launching a graph", C.call_graph_launch(launched.native, s.native))
}

func (g graphs) Destroy(handle ccl.Graph) error {
	d := g.device
	destroyed, err := find(d, d.graphs, handle.Handle, "graph")
	if err != nil {
		return err
	}
	delete(d.graphs, handle.Handle)
	return gpuError("destroying a graph", C.call_exec_destroy(destroyed.native))
}
