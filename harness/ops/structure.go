package ops

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// structure is a nested value without its data, for ranks that have not got the value. It travels as JSON.
type structure struct {
	// Kind is Pointer for a tensor, Slice for a slice or an array, or Map.
	Kind reflect.Kind
	// DType and Shape are a tensor's.
	DType ccl.DType
	Shape []int
	// Items are a slice's or a map's, and Keys are a map's.
	Keys  []json.RawMessage
	Items []structure
	// Error says why the holder has no structure to give.
	Error string
}

// structureOf takes a value that leavesOf has accepted, and lists its tensors in the same order.
func structureOf(value reflect.Value) (structure, error) {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
		if value.Kind() == reflect.Map && value.Type().Key().Kind() != reflect.String {
			return structure{}, fmt.Errorf("a %s inside an interface value has keys that are not strings", value.Type())
		}
	}
	switch value.Kind() {
	case reflect.Pointer:
		t := value.Interface().(*tensor.Tensor)
		return structure{Kind: reflect.Pointer, DType: t.DType(), Shape: t.Shape()}, nil
	case reflect.Map:
		return structureOfMap(value)
	default:
		return structureOfSlice(value)
	}
}

func structureOfMap(value reflect.Value) (structure, error) {
	s := structure{Kind: reflect.Map}
	for _, key := range sortedKeys(value) {
		encodedKey, err := json.Marshal(key.Interface())
		if err != nil {
			return structure{}, err
		}
		item, err := structureOf(value.MapIndex(key))
		if err != nil {
			return structure{}, err
		}
		s.Keys = append(s.Keys, encodedKey)
		s.Items = append(s.Items, item)
	}
	return s, nil
}

func structureOfSlice(value reflect.Value) (structure, error) {
	s := structure{Kind: reflect.Slice}
	for i := range value.Len() {
		item, err := structureOf(value.Index(i))
		if err != nil {
			return structure{}, err
		}
		s.Items = append(s.Items, item)
	}
	return s, nil
}

// typeInInterface is the type that each kind of structure takes inside an interface value.
var typeInInterface = map[reflect.Kind]reflect.Type{
	reflect.Pointer: tensorType,
	reflect.Slice:   reflect.TypeFor[[]any](),
	reflect.Map:     reflect.TypeFor[map[string]any](),
}

// receiveFunc returns the next tensor of a structure.
type receiveFunc func(dtype ccl.DType, shape []int) (*tensor.Tensor, error)

// build fills target, calling receive for each tensor in order. It returns a [ccl.ErrMismatch] if the target's type does not fit.
func (s structure) build(target reflect.Value, receive receiveFunc) error {
	switch kind := target.Kind(); {
	case kind == reflect.Interface && typeInInterface[s.Kind] != nil:
		concrete := reflect.New(typeInInterface[s.Kind]).Elem()
		err := s.build(concrete, receive)
		target.Set(concrete)
		return err
	case s.Kind == reflect.Pointer && target.Type() == tensorType:
		t, err := receive(s.DType, s.Shape)
		target.Set(reflect.ValueOf(t))
		return err
	case s.Kind == reflect.Slice && kind == reflect.Slice:
		target.Set(reflect.MakeSlice(target.Type(), len(s.Items), len(s.Items)))
		return s.buildItems(target, receive)
	case s.Kind == reflect.Slice && kind == reflect.Array && target.Len() == len(s.Items):
		return s.buildItems(target, receive)
	case s.Kind == reflect.Map && kind == reflect.Map && len(s.Keys) == len(s.Items):
		return s.buildMap(target, receive)
	default:
		return ccl.Errorf(ccl.ErrMismatch, "copy-to-devices: what the holder has does not fit a %s", target.Type())
	}
}

func (s structure) buildItems(target reflect.Value, receive receiveFunc) error {
	for i, item := range s.Items {
		if err := item.build(target.Index(i), receive); err != nil {
			return err
		}
	}
	return nil
}

func (s structure) buildMap(target reflect.Value, receive receiveFunc) error {
	target.Set(reflect.MakeMap(target.Type()))
	for i, item := range s.Items {
		key := reflect.New(target.Type().Key())
		if err := json.Unmarshal(s.Keys[i], key.Interface()); err != nil {
			return err
		}
		value := reflect.New(target.Type().Elem()).Elem()
		if err := item.build(value, receive); err != nil {
			return err
		}
		target.SetMapIndex(key.Elem(), value)
	}
	return nil
}
