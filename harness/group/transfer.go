package group

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// Tensors travel as three messages: the length of a header, the header, and then all their data as one group.
// The header is a list of these, in JSON.
type tensorHeader struct {
	DType ccl.DType
	Shape []int
}

// maxHeaderBytes keeps a garbled length from asking for all the device's memory.
const maxHeaderBytes = 16 << 20

// Send gives tensors, with their shapes and dtypes, to a rank that calls [Link.Receive], and returns when they have gone.
// They must belong to the link's device. It sends nothing if the device does not declare one of their dtypes.
func (l Link) Send(ctx context.Context, to int, tensors ...*tensor.Tensor) error {
	header := make([]tensorHeader, len(tensors))
	payload := make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		if err := l.Device.Info().Require(t.DType()); err != nil {
			return err
		}
		contiguous, err := t.Contiguous()
		if err != nil {
			return err
		}
		header[i] = tensorHeader{DType: t.DType(), Shape: t.Shape()}
		payload[i] = contiguous
	}
	encoded, err := json.Marshal(header)
	if err != nil {
		return err
	}
	return l.withScratch(func(scratch *tensor.Scope) error {
		if err := l.sendValues(ctx, to, scratch, len(encoded)); err != nil {
			return err
		}
		if err := l.sendValues(ctx, to, scratch, encoded); err != nil {
			return err
		}
		return l.transfer(ctx, ccl.Send, to, payload...)
	})
}

// Receive waits for the tensors of one [Link.Send], and returns them, made in a scope of the link's device.
func (l Link) Receive(ctx context.Context, from int, into *tensor.Scope) ([]*tensor.Tensor, error) {
	var header []tensorHeader
	err := l.withScratch(func(scratch *tensor.Scope) (err error) {
		header, err = l.receiveHeader(ctx, from, scratch)
		return err
	})
	if err != nil {
		return nil, err
	}
	tensors := make([]*tensor.Tensor, len(header))
	for i, described := range header {
		tensors[i], err = into.Empty(described.DType, described.Shape...)
		if err != nil {
			return nil, err
		}
	}
	if err := l.transfer(ctx, ccl.Recv, from, tensors...); err != nil {
		return nil, err
	}
	return tensors, nil
}

func (l Link) receiveHeader(ctx context.Context, from int, scratch *tensor.Scope) ([]tensorHeader, error) {
	lengths, err := receiveValues[int](ctx, l, from, scratch, ccl.Int64, 1)
	if err != nil {
		return nil, err
	}
	length := lengths[0]
	if length > maxHeaderBytes {
		return nil, fmt.Errorf("rank %d sent a header of %d bytes, past the limit of %d", from, length, maxHeaderBytes)
	}
	encoded, err := receiveValues[byte](ctx, l, from, scratch, ccl.Uint8, length)
	if err != nil {
		return nil, err
	}
	var header []tensorHeader
	if err := json.Unmarshal(encoded, &header); err != nil {
		return nil, fmt.Errorf("the header from rank %d arrived garbled: %w", from, err)
	}
	return header, nil
}

// sendValues sends Go numbers, as [tensor.Scope.Of] takes them.
func (l Link) sendValues(ctx context.Context, to int, scratch *tensor.Scope, values any) error {
	t, err := scratch.Of(values)
	if err != nil {
		return err
	}
	return l.transfer(ctx, ccl.Send, to, t)
}

func receiveValues[T tensor.Number](ctx context.Context, l Link, from int, scratch *tensor.Scope, dtype ccl.DType, count int) ([]T, error) {
	t, err := scratch.Empty(dtype, count)
	if err != nil {
		return nil, err
	}
	if err := l.transfer(ctx, ccl.Recv, from, t); err != nil {
		return nil, err
	}
	return tensor.Values[T](t)
}

// transfer sends or receives the tensors as one group. It leaves out empty ones, which the header has told both sides of.
func (l Link) transfer(ctx context.Context, kind ccl.Kind, peer int, tensors ...*tensor.Tensor) error {
	var calls []ccl.Call
	for _, t := range tensors {
		if t.Len() > 0 {
			calls = append(calls, ccl.Call{Kind: kind, Peer: peer, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()})
		}
	}
	return l.run(ctx, calls...)
}
