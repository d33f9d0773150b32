package mock_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

func ExampleRun() {
	err := mock.Run(context.Background(), 4, func(r *mock.Rank) error {
		own, err := r.Tensors().Of([]float32{float32(r.ID()), 1})
		if err != nil {
			return err
		}
		mean, err := ops.Reduce(r, own, ops.Mean)
		if err != nil {
			return err
		}
		if r.ID() == 0 {
			fmt.Println(tensor.Values[float32](mean))
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [1.5 1] <nil>
	// <nil>
}

// On GPUs, this mistake is a hang.
func ExampleRun_misuse() {
	err := mock.Run(context.Background(), 2, func(r *mock.Rank) error {
		own, err := r.Tensors().Of([]int32{7})
		if err != nil {
			return err
		}
		_, err = ops.Broadcast(r, own, r.ID()) // each takes itself for the root
		return err
	})
	fmt.Println(errors.Is(err, ccl.ErrMismatch))
	// Output: true
}

func ExampleRank_Peer() {
	err := mock.Run(context.Background(), 4, func(r *mock.Rank) error {
		registry := group.NewRegistry(r.Peer())
		pair, err := registry.Group([]int{3, 1})
		if err != nil {
			return err
		}
		if err := pair.Instantiate(r.Context()); err != nil {
			return err
		}
		if r.ID() == 1 {
			fmt.Println(pair.LocalRank(r.ID()))
		}
		return registry.Clear(r.Context())
	})
	fmt.Println(err)
	// Output:
	// 1 <nil>
	// <nil>
}
