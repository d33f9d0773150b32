package verify

import (
	"context"
	"errors"
)

// captureLaps returns laps that launch graphs of the given ones. The timer keeps the graphs until [timer.destroyGraphs].
// It launches each once on whatever the memory holds, since a first launch also uploads the graph.
func (t *timer) captureLaps(laps []lap) ([]lap, error) {
	r := t.runner
	graphs, stream := r.extras.Graphs, r.rank.Stream()
	launches := make([]lap, len(laps))
	for i, issue := range laps {
		graph, err := graphs.Capture(stream, func() error { return issue(r.rank.Context()) })
		if err != nil {
			return nil, err
		}
		t.graphs = append(t.graphs, graph)
		launches[i] = func(ctx context.Context) error { return graphs.Launch(ctx, graph, stream) }
	}
	_, err := r.timeLaps(launches)
	return launches, err
}

func (t *timer) destroyGraphs() error {
	var failures []error
	for _, graph := range t.graphs {
		failures = append(failures, t.runner.extras.Graphs.Destroy(graph))
	}
	t.graphs = nil
	return errors.Join(failures...)
}
