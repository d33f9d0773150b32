package ops

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// layout is a nested value without its data, for ranks that have not got the value.
type layout struct {
	Kind  reflect.Kind // Pointer for a tensor, Slice or Map
	DType ccl.DType
	Shape []int
	Keys  []json.RawMessage
	Items []layout
	// Error says why the holder has no layout to give.
	Error string
}

// layoutOf takes a value that leavesOf has accepted, and lists its tensors in the same order.
func layoutOf(value reflect.Value) (layout, error) {
	if value.Kind() == reflect.Interface {
		if value = value.Elem(); value.Kind() == reflect.Map && value.Type().Key().Kind() != reflect.String {
			return layout{}, fmt.Errorf("a %s inside an interface value has keys that are not strings", value.Type())
		}
	}
	l := layout{Kind: reflect.Slice}
	var items []reflect.Value
	switch value.Kind() {
	case reflect.Pointer:
		t := value.Interface().(*tensor.Tensor)
		return layout{Kind: reflect.Pointer, DType: t.DType(), Shape: t.Shape()}, nil
	case reflect.Map:
		l.Kind = reflect.Map
		for _, key := range sortedKeys(value) {
			encoded, err := json.Marshal(key.Interface())
			if err != nil {
				return layout{}, err
			}
			l.Keys, items = append(l.Keys, encoded), append(items, value.MapIndex(key))
		}
	default:
		for i := range value.Len() {
			items = append(items, value.Index(i))
		}
	}
	for _, item := range items {
		nested, err := layoutOf(item)
		if err != nil {
			return layout{}, err
		}
		l.Items = append(l.Items, nested)
	}
	return l, nil
}

var looseTypes = map[reflect.Kind]reflect.Type{
	reflect.Pointer: tensorType,
	reflect.Slice:   reflect.TypeFor[[]any](),
	reflect.Map:     reflect.TypeFor[map[string]any](),
}

// build fills target, calling receive for each tensor in order.
func (l layout) build(target reflect.Value, receive func(ccl.DType, []int) (*tensor.Tensor, error)) error {
	kind := target.Kind()
	switch {
	case kind == reflect.Interface && looseTypes[l.Kind] != nil:
		loose := reflect.New(looseTypes[l.Kind]).Elem()
		defer target.Set(loose)
		return l.build(loose, receive)
	case l.Kind == reflect.Pointer && target.Type() == tensorType:
		t, err := receive(l.DType, l.Shape)
		target.Set(reflect.ValueOf(t))
		return err
	case l.Kind == reflect.Slice && (kind == reflect.Slice || kind == reflect.Array && target.Len() == len(l.Items)):
		if kind == reflect.Slice {
			target.Set(reflect.MakeSlice(target.Type(), len(l.Items), len(l.Items)))
		}
		for i, item := range l.Items {
			if err := item.build(target.Index(i), receive); err != nil {
				return err
			}
		}
		return nil
	case l.Kind == reflect.Map && kind == reflect.Map && len(l.Keys) == len(l.Items):
		target.Set(reflect.MakeMap(target.Type()))
		for i, item := range l.Items {
			key, value := reflect.New(target.Type().Key()), reflect.New(target.Type().Elem()).Elem()
			if err := json.Unmarshal(l.Keys[i], key.Interface()); err != nil {
				return err
			}
			if err := item.build(value, receive); err != nil {
				return err
			}
			target.SetMapIndex(key.Elem(), value)
		}
		return nil
	default:
		return ccl.Errorf(ccl.ErrMismatch, "copy-to-devices: what the holder has does not fit a %s", target.Type())
	}
}
