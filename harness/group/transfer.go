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

// Send gives tensors, with their shapes and dtypes, to a member that calls [Receive]. They must be on the group's device.
func Send(ctx context.Context, g Group, to Member, tensors ...*tensor.Tensor) error {
	line, err := lineTo(g, to, ccl.Send, g.SendStream())
	if err != nil {
		return err
	}
	described, payload := make(header, len(tensors)), make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		described[i].DType, described[i].Shape = t.DType(), t.Shape()
		if payload[i], err = t.Contiguous(); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(described)
	if err != nil {
		return err
	}
	return line.withScratch(func(scratch *tensor.Scope) error {
		for _, values := range []any{len(encoded), encoded} {
			t, err := scratch.Of(values)
			if err == nil {
				err = line.move(ctx, t)
			}
			if err != nil {
				return err
			}
		}
		return line.move(ctx, payload...)
	})
}

// Receive returns the tensors of one [Send], made in a scope on the group's device.
func Receive(ctx context.Context, g Group, from Member, into *tensor.Scope) ([]*tensor.Tensor, error) {
	line, err := lineTo(g, from, ccl.Recv, g.RecvStream())
	if err != nil {
		return nil, err
	}
	var described header
	err = line.withScratch(func(scratch *tensor.Scope) error {
		length, err := receiveValues[int](ctx, line, scratch, ccl.Int64, 1)
		if err != nil {
			return err
		}
		if length[0] > maxHeader {
			return fmt.Errorf("%s sent a header of %d bytes, past the limit of %d", from.Name(), length[0], maxHeader)
		}
		encoded, err := receiveValues[byte](ctx, line, scratch, ccl.Uint8, length[0])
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
	if err := line.move(ctx, tensors...); err != nil {
		return nil, err
	}
	return tensors, nil
}

func receiveValues[T tensor.Number](ctx context.Context, l line, scratch *tensor.Scope, dtype ccl.DType, count int) ([]T, error) {
	t, err := scratch.Empty(dtype, count)
	if err == nil {
		err = l.move(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	return tensor.Values[T](t)
}

// line is one direction between two members.
type line struct {
	device ccl.Device
	call   ccl.Call
}

func lineTo(g Group, peer Member, kind ccl.Kind, stream ccl.Stream) (line, error) {
	rank, err := g.RankOf(peer)
	return line{g.Device(), ccl.Call{Kind: kind, Comm: g.Comm(), Stream: stream, Peer: rank}}, err
}

func (l line) withScratch(use func(*tensor.Scope) error) error {
	scratch := tensor.NewScope(l.device, ccl.Local)
	err := use(scratch)
	if freeErr := scratch.Free(); err == nil {
		return freeErr
	}
	return err
}

func (l line) move(ctx context.Context, tensors ...*tensor.Tensor) error {
	calls := make([]ccl.Call, len(tensors))
	for i, t := range tensors {
		calls[i] = l.call
		calls[i].Send, calls[i].Recv, calls[i].Count, calls[i].DType = t.Buffer(), t.Buffer(), t.Len(), t.DType()
	}
	if err := l.device.Enqueue(ctx, calls...); err != nil {
		return err
	}
	return l.device.Sync(ctx, l.call.Stream)
}
