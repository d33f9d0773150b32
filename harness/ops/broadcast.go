package ops

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// Broadcast gives every rank the root's values. The other ranks pass tensors of the same shapes and dtypes.
func Broadcast[T any](r Rank, value T, root int) (T, error) {
	o := op{name: "broadcast", args: []trace.Term{term("root", root)}}
	return apply(r, o, value, func(t *tensor.Tensor) (*tensor.Tensor, error) {
		return broadcast(r, t, root, t.DType(), t.Shape()...)
	})
}

// broadcast needs an input only on the root.
func broadcast(r Rank, input *tensor.Tensor, root int, dtype ccl.DType, shape ...int) (*tensor.Tensor, error) {
	return collective(r, ccl.Call{Kind: ccl.Broadcast, Count: product(shape), DType: dtype, Root: root}, input, shape...)
}

// CopyToDevices puts tensors that only the holder has on every rank's own device,
// with their shapes, dtypes and nesting. What the other ranks pass is ignored: nil will do.
// The holder's tensors may be anywhere, host memory included.
//
// Inside an interface value, a slice arrives as []any and a map, whose keys must be strings, as map[string]any.
func CopyToDevices[T any](r Rank, value T, holder int) (T, error) {
	var result T
	if err := (op{name: "copy-to-devices", args: []trace.Term{term("holder", holder)}}).agree(r, nil); err != nil {
		return result, err
	}
	var (
		layout  layout
		sources []leaf
		err     error
	)
	if r.Comm().Rank == holder {
		if sources, err = leavesOf(value); err == nil {
			layout, err = layoutOf(reflect.ValueOf(&value).Elem())
		}
		if err != nil {
			layout.Error = err.Error()
		}
	}
	if layout, err = broadcastLayout(r, layout, holder); err != nil {
		return result, err
	}
	if layout.Error != "" {
		return result, ccl.Errorf(ccl.ErrInvalidArgument, "copy-to-devices: on rank %d, %s", holder, layout.Error)
	}
	err = layout.build(reflect.ValueOf(&result).Elem(), func(dtype ccl.DType, shape []int) (*tensor.Tensor, error) {
		if len(sources) == 0 {
			return broadcast(r, nil, holder, dtype, shape...)
		}
		data, err := sources[0].tensor.Bytes()
		if sources = sources[1:]; err != nil {
			return nil, err
		}
		staged, err := r.Tensors().FromBytes(dtype, data, shape...)
		if err != nil {
			return nil, err
		}
		return broadcast(r, staged, holder, dtype, shape...)
	})
	return result, err
}

func broadcastLayout(r Rank, own layout, holder int) (layout, error) {
	encoded, err := json.Marshal(own)
	if err != nil {
		return layout{}, err
	}
	t, err := r.Tensors().Of(sealed(len(encoded)))
	if err == nil {
		t, err = broadcast(r, t, holder, ccl.Int64)
	}
	if err != nil {
		return layout{}, err
	}
	length, err := tensor.Values[int](t)
	if err == nil {
		length[0], err = unsealed(length[0])
	}
	if err == nil {
		t, err = r.Tensors().Of(encoded)
	}
	if err == nil {
		t, err = broadcast(r, t, holder, ccl.Uint8, length[0])
	}
	if err == nil {
		encoded, err = t.Bytes()
	}
	if err != nil {
		return layout{}, err
	}
	var received layout
	if err := json.Unmarshal(encoded, &received); err != nil {
		return layout{}, fmt.Errorf("copy-to-devices: the backend garbled the shapes: %w", err)
	}
	return received, nil
}
