package trainer

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
)

const learningRate = 0.1

// Worker holds one shard of the data, and a replica of the model. It is a [group.Member].
type Worker struct {
	Shard []Sample
	// Steps must be the same on all workers.
	Steps int
	Model Model

	side group.Group
}

// Name is how messages refer to the worker.
func (w *Worker) Name() string { return fmt.Sprintf("the worker with %d samples", len(w.Shard)) }

// Join keeps the worker's side of its group.
func (w *Worker) Join(_ context.Context, side group.Group) error {
	w.side = side
	return nil
}

// Leave forgets the group.
func (w *Worker) Leave(context.Context, group.ID) error {
	w.side = nil
	return nil
}

// Groups lists the group that the worker is in, if any.
func (w *Worker) Groups() []group.ID {
	if w.side == nil {
		return nil
	}
	return []group.ID{w.side.ID()}
}

func (w *Worker) train(ctx context.Context) error {
	for range w.Steps {
		// Shards differ in length, so the gradients are summed with their counts, not averaged.
		var slope, offset float64
		for _, s := range w.Shard {
			miss := w.Model.Slope*s.X + w.Model.Offset - s.Y
			slope, offset = slope+miss*s.X, offset+miss
		}
		total, err := w.sum(ctx, slope, offset, float64(len(w.Shard)))
		if err != nil {
			return err
		}
		w.Model.Slope -= learningRate * total[0] / total[2]
		w.Model.Offset -= learningRate * total[1] / total[2]
	}
	return w.finish(ctx)
}

// sum adds up the values of all the workers.
func (w *Worker) sum(ctx context.Context, values ...float64) (_ []float64, err error) {
	scope := tensor.NewScope(w.side.Device(), ccl.Local)
	defer func() { err = errors.Join(err, scope.Free()) }()
	t, err := scope.Of(values)
	if err != nil {
		return nil, err
	}
	if err := w.call(ctx, ccl.Call{Kind: ccl.AllReduce, Op: ccl.Sum, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()}); err != nil {
		return nil, err
	}
	return tensor.Values[float64](t)
}

// finish returns when every worker has its model.
func (w *Worker) finish(ctx context.Context) error { return w.call(ctx, ccl.Call{Kind: ccl.Barrier}) }

func (w *Worker) call(ctx context.Context, call ccl.Call) error {
	call.Comm, call.Stream = w.side.Comm(), w.side.SendStream()
	if err := w.side.Device().Enqueue(ctx, call); err != nil {
		return err
	}
	return w.side.Device().Sync(ctx, call.Stream)
}
