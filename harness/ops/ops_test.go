package ops_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func TestNestingSurvivesEveryOp(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) error {
		leaf := must(r.Tensors().Of([]int{r.ID() + 1}))
		value := map[string]any{"list": []any{leaf, map[string]*tensor.Tensor{"deep": leaf}}, "array": [1]*tensor.Tensor{leaf}}
		deep := func(result map[string]any) *tensor.Tensor {
			return result["list"].([]any)[1].(map[string]*tensor.Tensor)["deep"]
		}
		var held any
		if r.ID() == 2 {
			held = value
		}
		copied := must(ops.CopyToDevices(r, held, 2)).(map[string]any)
		byNumber := must(ops.CopyToDevices(r, map[int][1]*tensor.Tensor{10 + r.ID(): {leaf}}, 1))
		return errors.Join(
			tensor.Compare(deep(must(ops.Gather(r, value))), []int{1, 2, 3}),
			tensor.Compare(deep(must(ops.Reduce(r, value, ops.Sum))), 6),
			tensor.Compare(must(ops.Broadcast(r, value, 1))["array"].([1]*tensor.Tensor)[0], 2),
			tensor.Compare(deep(value), r.ID()+1),
			tensor.Compare(copied["list"].([]any)[1].(map[string]any)["deep"].(*tensor.Tensor), 3),
			tensor.Compare(byNumber[11][0], 2),
		)
	})).To(Succeed())
}

func TestGatherObjectsKeepsWhatJSONWouldLose(t *testing.T) {
	g := NewWithT(t)
	var got []any
	g.Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) error {
		all, err := ops.GatherObjects(r, []any{math.Inf(1), nil, map[string]any{"n": int64(1<<62 + 1)}}[r.ID()])
		if r.ID() == 0 {
			got = all
		}
		return err
	})).To(Succeed())
	g.Expect(got).To(Equal([]any{math.Inf(1), nil, map[string]any{"n": int64(1<<62 + 1)}}))
}

// Each case is the body of two ranks, which are given a tensor of one int64.
var badArguments = map[string]func(*mock.Rank, *tensor.Tensor) error{
	"no tensor": func(r *mock.Rank, _ *tensor.Tensor) error {
		return errorOf(ops.Gather(r, map[string]any{"n": 1}))
	},
	"nil": func(r *mock.Rank, _ *tensor.Tensor) error {
		return errorOf(ops.Reduce[*tensor.Tensor](r, nil, ops.Sum))
	},
	"a value that holds itself": func(r *mock.Rank, _ *tensor.Tensor) error {
		loop := []any{nil}
		loop[0] = loop
		return errorOf(ops.Gather(r, loop))
	},
	"no such dimension": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.Pad(r, t, ops.Padding{Dim: -2}))
	},
	"text as the fill": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.Pad(r, t, ops.Padding{Fill: "x"}))
	},
	"NaN as the scale": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.Reduce(r, t, ops.Mean.Times(math.NaN())))
	},
	"the holder has nil": func(r *mock.Rank, _ *tensor.Tensor) error {
		return errorOf(ops.CopyToDevices[*tensor.Tensor](r, nil, 1))
	},
	"the holder has numbers as keys": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.CopyToDevices[any](r, map[int]*tensor.Tensor{1: t}, 1))
	},
	"one rank's object is a function": func(r *mock.Rank, _ *tensor.Tensor) error {
		return errorOf(ops.GatherObjects(r, []any{1, func() {}}[r.ID()]))
	},
	"structures differ": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.Gather(r, map[int]*tensor.Tensor{r.ID(): t}))
	},
	"shapes differ": func(r *mock.Rank, t *tensor.Tensor) error {
		own := must(r.Tensors().Full(ccl.Int32, 0, 2+r.ID()))
		return errorOf(ops.Gather(r, []*tensor.Tensor{own, t, t, t, t, t}))
	},
	"scales differ": func(r *mock.Rank, t *tensor.Tensor) error {
		return errorOf(ops.Reduce(r, t, ops.Sum.Times(float64(r.ID()))))
	},
}

func TestBadArgumentsFailEveryRankWithTheCause(t *testing.T) {
	var failures []string
	for _, name := range slices.Sorted(maps.Keys(badArguments)) {
		err := mock.Run(t.Context(), 2, func(r *mock.Rank) error {
			return badArguments[name](r, must(r.Tensors().Of([]int{1})))
		}, mock.Timeout(time.Hour))
		failures = append(failures, "# "+name, fmt.Sprint(err))
	}
	golden.Failure(t, "bad-arguments", lineNumber.ReplaceAllString(strings.Join(failures, "\n"), ".go:N"))
}

func TestABadRootIsLeftToTheDevice(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 2, func(r *mock.Rank) error {
		return errorOf(ops.Broadcast(r, must(r.Tensors().Of(1)), 2))
	})).To(MatchError(ContainSubstring("the root is not one of the 2 ranks")))
}

func TestShapesGoUncheckedWhileTheCheckerIsOff(t *testing.T) {
	g := NewWithT(t)
	run := func(checked bool) error {
		return mock.Run(t.Context(), 2, func(r *mock.Rank) error {
			r.CheckOps(checked)
			_, _ = ops.Reduce(r, must(r.Tensors().Full(ccl.Int32, 1, 2+r.ID(), 3-r.ID())), ops.Sum) // dropping the error does not help
			return nil
		})
	}
	g.Expect(run(true)).To(MatchError(ccl.ErrMismatch))
	g.Expect(run(false)).To(Succeed())
}
