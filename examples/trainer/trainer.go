// Package trainer fits a line to data that is spread over workers, by data-parallel gradient descent.
// It takes its group from a factory, so that a test can give it the mock's.
package trainer

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/group"
)

// Sample is one point of the data.
type Sample struct{ X, Y float64 }

// Model is the line Y = Slope*X + Offset.
type Model struct{ Slope, Offset float64 }

// Train has the workers take steps together, so that each ends with the model that all the data gives.
func Train(ctx context.Context, factory group.Factory, workers ...*Worker) (err error) {
	members := make([]group.Member, len(workers))
	for i, worker := range workers {
		members[i] = worker
	}
	id, err := factory.Create(ctx, members, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, factory.Destroy(ctx, id)) }()

	var running errgroup.Group
	for _, worker := range workers {
		running.Go(func() error { return worker.train(ctx) })
	}
	return running.Wait()
}
