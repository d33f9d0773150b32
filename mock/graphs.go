package mock

import (
	"context"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// graphs is a device's [ccl.Graphs]. A graph's handle is that of the hub's executable graph.
type graphs struct{ device *device }

func (g graphs) Capture(stream ccl.Stream, record func() error) (ccl.Graph, error) {
	d := g.device
	if err := d.do(wire.BeginCapture{Stream: stream.Handle, Mode: wire.CaptureThreadLocal}); err != nil {
		return ccl.Graph{}, err
	}
	recordErr := record()
	captured, err := d.create(wire.EndCapture{Stream: stream.Handle})
	if err != nil {
		return ccl.Graph{}, errors.Join(recordErr, err)
	}
	var graph ccl.Graph
	err = recordErr
	if err == nil {
		graph.Handle, err = d.create(wire.Instantiate{Graph: captured})
	}
	destroyErr := d.do(wire.DestroyGraph{Graph: captured})
	return graph, errors.Join(err, destroyErr)
}

func (g graphs) Launch(ctx context.Context, graph ccl.Graph, stream ccl.Stream) error {
	return g.device.wait(ctx, wire.LaunchGraph{Exec: graph.Handle, Stream: stream.Handle, Mode: g.device.waitMode})
}

func (g graphs) Destroy(graph ccl.Graph) error {
	return g.device.do(wire.DestroyExec{Exec: graph.Handle})
}
