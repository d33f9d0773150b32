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

func (l leaf) of() string {
	if l.path == "" {
		return ""
	}
	return " of " + l.path
}

// maxDepth stops a value that contains itself.
const maxDepth = 64

var tensorType = reflect.TypeFor[*tensor.Tensor]()

// leavesOf lists the tensors in an order that is the same on every rank.
func leavesOf[T any](value T) ([]leaf, error) {
	var leaves []leaf
	w := walker{visit: func(l leaf) *tensor.Tensor { leaves = append(leaves, l); return l.tensor }}
	w.rebuild(reflect.ValueOf(&value).Elem(), "", 0)
	return leaves, w.err
}

// withLeaves copies value with its tensors, in the order of leavesOf, replaced.
func withLeaves[T any](value T, tensors []*tensor.Tensor) T {
	w := walker{visit: func(leaf) (next *tensor.Tensor) { next, tensors = tensors[0], tensors[1:]; return next }}
	var result T
	reflect.ValueOf(&result).Elem().Set(w.rebuild(reflect.ValueOf(&value).Elem(), "", 0))
	return result
}

type walker struct {
	visit func(leaf) *tensor.Tensor
	err   error
}

func (w *walker) refuse(value reflect.Value, path, why string) reflect.Value {
	if w.err == nil {
		w.err = ccl.Errorf(ccl.ErrInvalidArgument, "value%s %s", path, why)
	}
	return value
}

// rebuild refuses anything but tensors and containers, since passing it through would leave each rank its own.
func (w *walker) rebuild(value reflect.Value, path string, depth int) reflect.Value {
	kind := value.Kind()
	switch {
	case w.err != nil:
		return value
	case depth > maxDepth:
		return w.refuse(value, "", fmt.Sprintf("is nested more than %d deep", maxDepth))
	case (kind == reflect.Interface || kind == reflect.Pointer) && value.IsNil():
		return w.refuse(value, path, "is nil")
	case value.Type() == tensorType:
		return reflect.ValueOf(w.visit(leaf{path, value.Interface().(*tensor.Tensor)}))
	case kind == reflect.Interface:
		return w.rebuild(value.Elem(), path, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		result := reflect.New(value.Type()).Elem()
		if kind == reflect.Slice {
			result = reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		}
		for i := range value.Len() {
			result.Index(i).Set(w.rebuild(value.Index(i), fmt.Sprintf("%s[%d]", path, i), depth+1))
		}
		return result
	case kind == reflect.Map:
		result := reflect.MakeMapWithSize(value.Type(), value.Len())
		for _, key := range sortedKeys(value) {
			result.SetMapIndex(key, w.rebuild(value.MapIndex(key), path+keyName(key), depth+1))
		}
		return result
	default:
		return w.refuse(value, path, fmt.Sprintf("is a %s, not a tensor or a slice or map of tensors", value.Type()))
	}
}

func keyName(key reflect.Value) string { return fmt.Sprintf("[%#v]", key) }

func sortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(keyName(a), keyName(b)) })
	return keys
}
