package ops

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// leaf is a tensor inside a nested value.
type leaf struct {
	// path reads as in `["loss"][0]`, and is empty for a bare tensor.
	path   string
	tensor *tensor.Tensor
}

func (l leaf) String() string {
	if l.path == "" {
		return l.tensor.String()
	}
	return l.path + " " + l.tensor.String()
}

// property names one of the tensor's properties, as in `shape of ["loss"]`.
func (l leaf) property(name string) string {
	if l.path == "" {
		return name
	}
	return name + " of " + l.path
}

// maxDepth stops a value that contains itself.
const maxDepth = 64

var tensorType = reflect.TypeFor[*tensor.Tensor]()

// leavesOf lists the tensors in an order that is the same on every rank.
// It returns a [ccl.ErrInvalidArgument] if the value holds anything but tensors and containers of them.
func leavesOf[T any](value T) ([]leaf, error) {
	var leaves []leaf
	collect := replacer(func(item leaf) *tensor.Tensor {
		leaves = append(leaves, item)
		return item.tensor
	})
	_, err := collect.rebuild(reflect.ValueOf(&value).Elem(), "", 0)
	return leaves, err
}

// withLeaves copies a value that leavesOf has accepted, with its tensors replaced in the same order.
func withLeaves[T any](value T, tensors []*tensor.Tensor) T {
	takeNext := replacer(func(leaf) *tensor.Tensor {
		next := tensors[0]
		tensors = tensors[1:]
		return next
	})
	rebuilt, _ := takeNext.rebuild(reflect.ValueOf(&value).Elem(), "", 0)
	return rebuilt.Interface().(T)
}

// replacer gives the tensor that takes a leaf's place.
type replacer func(leaf) *tensor.Tensor

// rebuild copies a value, which lies at the path and depth, with each tensor replaced.
// It refuses anything but tensors and containers, since passing it through would leave each rank its own.
func (replace replacer) rebuild(value reflect.Value, path string, depth int) (reflect.Value, error) {
	switch kind := value.Kind(); {
	case depth > maxDepth:
		return refuse("value is nested more than %d deep", maxDepth)
	case (kind == reflect.Interface || kind == reflect.Pointer) && value.IsNil():
		return refuse("value%s is nil", path)
	case value.Type() == tensorType:
		return reflect.ValueOf(replace(leaf{path: path, tensor: value.Interface().(*tensor.Tensor)})), nil
	case kind == reflect.Interface:
		return replace.rebuild(value.Elem(), path, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		return replace.rebuildList(value, path, depth)
	case kind == reflect.Map:
		return replace.rebuildMap(value, path, depth)
	default:
		return refuse("value%s is of type %s, not a tensor or a slice or map of tensors", path, value.Type())
	}
}

func (replace replacer) rebuildList(list reflect.Value, path string, depth int) (reflect.Value, error) {
	result := reflect.New(list.Type()).Elem()
	if list.Kind() == reflect.Slice {
		result = reflect.MakeSlice(list.Type(), list.Len(), list.Len())
	}
	for i := range list.Len() {
		item, err := replace.rebuild(list.Index(i), fmt.Sprintf("%s[%d]", path, i), depth+1)
		if err != nil {
			return reflect.Value{}, err
		}
		result.Index(i).Set(item)
	}
	return result, nil
}

func (replace replacer) rebuildMap(items reflect.Value, path string, depth int) (reflect.Value, error) {
	result := reflect.MakeMapWithSize(items.Type(), items.Len())
	for _, key := range sortedKeys(items) {
		item, err := replace.rebuild(items.MapIndex(key), path+keyName(key), depth+1)
		if err != nil {
			return reflect.Value{}, err
		}
		result.SetMapIndex(key, item)
	}
	return result, nil
}

func refuse(format string, args ...any) (reflect.Value, error) {
	return reflect.Value{}, ccl.Errorf(ccl.ErrInvalidArgument, format, args...)
}

// keyName gives `["loss"]` or `[3]`.
func keyName(key reflect.Value) string { return fmt.Sprintf("[%#v]", key) }

// sortedKeys returns a map's keys in an order that is the same on every rank.
func sortedKeys(items reflect.Value) []reflect.Value {
	keys := items.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(keyName(a), keyName(b)) })
	return keys
}
