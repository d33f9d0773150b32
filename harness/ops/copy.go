package ops

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// CopyToDevices puts tensors that only the holder has on every rank's own device,
// with their shapes, dtypes and nesting. What the other ranks pass is ignored: nil will do.
// The holder's tensors may be anywhere, host memory included.
//
// Inside an interface value, a slice arrives as []any and a map, whose keys must be strings, as map[string]any.
func CopyToDevices[T any](r Rank, value T, holder int) (T, error) {
	var result T
	use := opUse{name: "copy-to-devices", args: []trace.Term{term("holder", holder)}}
	if err := use.agree(r, nil); err != nil {
		return result, err
	}

	isHolder := r.Comm().Rank == holder
	var own structure
	var sources []leaf
	if isHolder {
		own, sources = describeHeld(value)
	}
	held, err := broadcastStructure(r, own, holder)
	if err != nil {
		return result, err
	}
	if held.Error != "" {
		return result, ccl.Errorf(ccl.ErrInvalidArgument, "copy-to-devices: on rank %d, %s", holder, held.Error)
	}

	receive := func(dtype ccl.DType, shape []int) (*tensor.Tensor, error) {
		if len(sources) == 0 {
			return broadcast(r, nil, holder, dtype, shape...)
		}
		source := sources[0].tensor
		sources = sources[1:]
		return broadcastFromAnywhere(r, source, holder, dtype, shape)
	}
	err = held.build(reflect.ValueOf(&result).Elem(), receive)
	return result, err
}

// describeHeld returns the structure of the holder's value, and its tensors in order.
// A value that cannot be copied gives a structure that says why, since the other ranks are waiting for one.
func describeHeld[T any](value T) (structure, []leaf) {
	sources, err := leavesOf(value)
	if err != nil {
		return structure{Error: err.Error()}, nil
	}
	described, err := structureOf(reflect.ValueOf(&value).Elem())
	if err != nil {
		return structure{Error: err.Error()}, nil
	}
	return described, sources
}

// broadcastFromAnywhere is the holder's side of a broadcast of a tensor that may be in any memory.
func broadcastFromAnywhere(r Rank, source *tensor.Tensor, holder int, dtype ccl.DType, shape []int) (*tensor.Tensor, error) {
	data, err := source.Bytes()
	if err != nil {
		return nil, err
	}
	staged, err := r.Tensors().FromBytes(dtype, data, shape...)
	if err != nil {
		return nil, err
	}
	return broadcast(r, staged, holder, dtype, shape...)
}

// broadcastStructure gives every rank the holder's structure.
func broadcastStructure(r Rank, own structure, holder int) (structure, error) {
	encoded, err := json.Marshal(own)
	if err != nil {
		return structure{}, err
	}
	encoded, err = broadcastBytes(r, encoded, holder)
	if err != nil {
		return structure{}, err
	}
	var received structure
	if err := json.Unmarshal(encoded, &received); err != nil {
		return structure{}, fmt.Errorf("copy-to-devices: the backend garbled the shapes: %w", err)
	}
	return received, nil
}

// broadcastBytes gives every rank the root's bytes, however many the others have.
func broadcastBytes(r Rank, own []byte, root int) ([]byte, error) {
	length, err := broadcastLength(r, len(own), root)
	if err != nil {
		return nil, err
	}
	input, err := r.Tensors().Of(own)
	if err != nil {
		return nil, err
	}
	output, err := broadcast(r, input, root, ccl.Uint8, length)
	if err != nil {
		return nil, err
	}
	return output.Bytes()
}
