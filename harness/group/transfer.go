package group

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// A transfer is three messages: the header's length, the header, and then all the tensors as one group.
type header []struct {
	DType ccl.DType
	Shape []int
}

const maxHeader = 16 << 20

// Send gives tensors, with their shapes and dtypes, to a rank that calls [Link.Receive]. They must belong to the link's device.
func (l Link) Send(ctx context.Context, to int, tensors ...*tensor.Tensor) error {
	described, payload := make(header, len(tensors)), make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		err := l.Device.Info().Require(t.DType())
		if err == nil {
			payload[i], err = t.Contiguous()
		}
		if err != nil {
			return err
		}
		described[i].DType, described[i].Shape = t.DType(), t.Shape()
	}
	encoded, err := json.Marshal(described)
	if err != nil {
		return err
	}
	return l.withScratch(func(scratch *tensor.Scope) error {
		for _, values := range []any{len(encoded), encoded} {
			t, err := scratch.Of(values)
			if err == nil {
				err = l.move(ctx, ccl.Send, to, t)
			}
			if err != nil {
				return err
			}
		}
		return l.move(ctx, ccl.Send, to, payload...)
	})
}

// Receive returns the tensors of one [Link.Send], made in a scope of the link's device.
func (l Link) Receive(ctx context.Context, from int, into *tensor.Scope) ([]*tensor.Tensor, error) {
	var described header
	err := l.withScratch(func(scratch *tensor.Scope) error {
		length, err := receiveValues[int](ctx, l, from, scratch, ccl.Int64, 1)
		if err != nil {
			return err
		}
		if length[0] > maxHeader {
			return fmt.Errorf("rank %d sent a header of %d bytes, past the limit of %d", from, length[0], maxHeader)
		}
		encoded, err := receiveValues[byte](ctx, l, from, scratch, ccl.Uint8, length[0])
		if err != nil {
			return err
		}
		return json.Unmarshal(encoded, &described)
	})
	if err != nil {
		return nil, err
	}
	tensors := make([]*tensor.Tensor, len(described))
	for i, d := range described {
		if tensors[i], err = into.Empty(d.DType, d.Shape...); err != nil {
			return nil, err
		}
	}
	if err := l.move(ctx, ccl.Recv, from, tensors...); err != nil {
		return nil, err
	}
	return tensors, nil
}

func receiveValues[T tensor.Number](ctx context.Context, l Link, from int, scratch *tensor.Scope, dtype ccl.DType, count int) ([]T, error) {
	t, err := scratch.Empty(dtype, count)
	if err == nil {
		err = l.move(ctx, ccl.Recv, from, t)
	}
	if err != nil {
		return nil, err
	}
	return tensor.Values[T](t)
}

// move leaves out empty tensors, which the header has told both sides of.
func (l Link) move(ctx context.Context, kind ccl.Kind, peer int, tensors ...*tensor.Tensor) error {
	var calls []ccl.Call
	for _, t := range tensors {
		if t.Len() > 0 {
			calls = append(calls, ccl.Call{Kind: kind, Peer: peer, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()})
		}
	}
	return l.run(ctx, calls...)
}
