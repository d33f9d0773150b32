package ops_test

import (
	"errors"
	"math"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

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

func TestBadArgumentsFailEveryRankWithTheCause(t *testing.T) {
	type ranked = func(*mock.Rank, *tensor.Tensor) error
	for want, op := range map[string]ranked{
		`ranks 0-1: gather: value\["n"\] is a int, not a tensor`: func(r *mock.Rank, _ *tensor.Tensor) error {
			return second(ops.Gather(r, map[string]any{"n": 1}))
		},
		`ranks 0-1: reduce: value is nil`: func(r *mock.Rank, _ *tensor.Tensor) error {
			return second(ops.Reduce[*tensor.Tensor](r, nil, ops.Sum))
		},
		`nested more than 64 deep`: func(r *mock.Rank, _ *tensor.Tensor) error {
			loop := []any{nil}
			loop[0] = loop
			return second(ops.Gather(r, loop))
		},
		`ranks 0-1: pad: int64\[1\] has no dimension -2`: func(r *mock.Rank, t *tensor.Tensor) error { return second(ops.Pad(r, t, ops.Padding{Dim: -2})) },
		`the fill value is one number, not "x"`:          func(r *mock.Rank, t *tensor.Tensor) error { return second(ops.Pad(r, t, ops.Padding{Fill: "x"})) },
		`the root is not one of the 2 ranks`:             func(r *mock.Rank, t *tensor.Tensor) error { return second(ops.Broadcast(r, t, 2)) },
		`the scale is NaN`: func(r *mock.Rank, t *tensor.Tensor) error {
			return second(ops.Reduce(r, t, ops.Mean.Times(math.NaN())))
		},
		`ranks 0-1: copy-to-devices: on rank 1, value is nil`: func(r *mock.Rank, _ *tensor.Tensor) error {
			return second(ops.CopyToDevices[*tensor.Tensor](r, nil, 1))
		},
		`rank 0: gather-objects: rank 1 could not encode its value\nrank 1: .*cannot encode a func`: func(r *mock.Rank, _ *tensor.Tensor) error {
			return second(ops.GatherObjects(r, []any{1, func() {}}[r.ID()]))
		},
		`ranks 0-1: ranks disagree at call 1 on group "world": the structure differs`: func(r *mock.Rank, t *tensor.Tensor) error {
			return second(ops.Gather(r, map[int]*tensor.Tensor{r.ID(): t}))
		},
		`ranks 0-1: .*the scale differs`: func(r *mock.Rank, t *tensor.Tensor) error {
			return second(ops.Reduce(r, t, ops.Sum.Times(float64(r.ID()))))
		},
	} {
		NewWithT(t).Expect(mock.Run(t.Context(), 2, func(r *mock.Rank) error {
			return op(r, must(r.Tensors().Of([]int{1})))
		}, mock.Timeout(time.Hour))).To(MatchError(MatchRegexp(want)))
	}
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
