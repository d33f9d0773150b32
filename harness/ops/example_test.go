package ops_test

import (
	"context"
	"fmt"

	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

// Each rank gets the mean of its own shard of the gradient, as in sharded training.
func ExampleReduceScatterAsync() {
	err := mock.Run(context.Background(), 2, func(r *mock.Rank) error {
		gradient, err := r.Tensors().Of([]float32{1, 2, 3, float32(4 * r.ID())})
		if err != nil {
			return err
		}
		pending, err := ops.ReduceScatterAsync(r, gradient, ops.Mean)
		if err != nil {
			return err
		}
		// The next layer's gradient would be computed here.
		shard, err := pending.Wait()
		if err != nil {
			return err
		}
		if r.ID() == 1 {
			fmt.Println(tensor.Values[float32](shard))
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [3 2] <nil>
	// <nil>
}

// Every rank sends before it receives. Outside a group, that is a deadlock.
func ExampleGroup() {
	err := mock.Run(context.Background(), 3, func(r *mock.Rank) error {
		next, previous := (r.ID()+1)%3, (r.ID()+2)%3
		edge, err := r.Tensors().Of([]int{10 * r.ID()})
		if err != nil {
			return err
		}
		var sent *ops.Pending[struct{}]
		var received *ops.Pending[*tensor.Tensor]
		err = ops.Group(r, func(r ops.Rank) error {
			sent, err = ops.SendAsync(r, edge, next)
			if err != nil {
				return err
			}
			received, err = ops.RecvAsync(r, edge, previous)
			return err
		})
		if err != nil {
			return err
		}
		if _, err := sent.Wait(); err != nil {
			return err
		}
		halo, err := received.Wait()
		if err != nil {
			return err
		}
		if r.ID() == 0 {
			fmt.Println(tensor.Values[int](halo))
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [20] <nil>
	// <nil>
}
