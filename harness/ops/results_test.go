package ops_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/mock"
)

// lesserRank is a rank whose device lacks some of the mock's capabilities.
type lesserRank struct {
	*mock.Rank
	device  *lesserDevice
	tensors *tensor.Scope
}

func (r lesserRank) Tensors() *tensor.Scope { return r.tensors }

type lesserDevice struct {
	ccl.Device
	info     ccl.Info
	enqueues int
}

func (d *lesserDevice) Info() ccl.Info { return d.info }

func (d *lesserDevice) Enqueue(ctx context.Context, calls ...ccl.Call) error {
	d.enqueues++
	for _, call := range calls {
		if err := d.info.Takes(call); err != nil {
			return err
		}
	}
	return d.Device.Enqueue(ctx, calls...)
}

// without makes a body of mock.Run from one whose device lacks the capabilities.
func without(body func(lesserRank) error, lacking ...ccl.Capability) func(*mock.Rank) error {
	return func(r *mock.Rank) error {
		device := &lesserDevice{Device: r.Device(), info: r.Device().Info()}
		device.info.Capabilities = maps.Clone(device.info.Capabilities)
		for _, capability := range lacking {
			delete(device.info.Capabilities, capability.String())
		}
		lesser := lesserRank{Rank: r, device: device, tensors: tensor.NewScope(device, ccl.Local)}
		if err := body(lesser); err != nil {
			return err
		}
		return lesser.tensors.Free()
	}
}

type nested = map[string][]*tensor.Tensor

// resultCase is an op on 3 ranks, in its two forms. Rank i gives it the rows {10i+1, 10i+4}, {10i+2, 10i+5} and {10i+3, 10i+6}.
type resultCase struct {
	blocking func(ops.Rank, nested) (nested, error)
	async    func(ops.Rank, nested) (*ops.Pending[nested], error)
	// want is by rank, and nil where there is no result.
	want [3][][]int
}

func reduceToCase(how ops.Reduction, want [][]int) resultCase {
	return resultCase{
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.ReduceTo(r, v, how, 1) },
		async:    func(r ops.Rank, v nested) (*ops.Pending[nested], error) { return ops.ReduceToAsync(r, v, how, 1) },
		want:     [3][][]int{1: want},
	}
}

func onAll(want [][]int) [3][][]int { return [3][][]int{want, want, want} }

var allRows = [][]int{{1, 4}, {2, 5}, {3, 6}, {11, 14}, {12, 15}, {13, 16}, {21, 24}, {22, 25}, {23, 26}}

var resultCases = map[string]resultCase{
	"sum to a root":         reduceToCase(ops.Sum, [][]int{{33, 42}, {36, 45}, {39, 48}}),
	"scaled mean to a root": reduceToCase(ops.Mean.Times(2), [][]int{{22, 28}, {24, 30}, {26, 32}}),
	"product to a root":     reduceToCase(ops.Product, [][]int{{231, 1344}, {528, 1875}, {897, 2496}}),
	"max to a root":         reduceToCase(ops.Max, allRows[6:]),
	"min to a root":         reduceToCase(ops.Min, allRows[:3]),
	"reduce": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.Reduce(r, v, ops.Mean) },
		async:    func(r ops.Rank, v nested) (*ops.Pending[nested], error) { return ops.ReduceAsync(r, v, ops.Mean) },
		want:     onAll(allRows[3:6]),
	},
	"reduce-scatter": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.ReduceScatter(r, v, ops.Mean) },
		async: func(r ops.Rank, v nested) (*ops.Pending[nested], error) {
			return ops.ReduceScatterAsync(r, v, ops.Mean)
		},
		want: [3][][]int{{{11, 14}}, {{12, 15}}, {{13, 16}}},
	},
	"broadcast": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.Broadcast(r, v, 2) },
		async:    func(r ops.Rank, v nested) (*ops.Pending[nested], error) { return ops.BroadcastAsync(r, v, 2) },
		want:     onAll(allRows[6:]),
	},
	"gather": {blocking: ops.Gather[nested], async: ops.GatherAsync[nested], want: onAll(allRows)},
	"gather to a root": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.GatherTo(r, v, 2) },
		async:    func(r ops.Rank, v nested) (*ops.Pending[nested], error) { return ops.GatherToAsync(r, v, 2) },
		want:     [3][][]int{2: allRows},
	},
	"scatter": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.Scatter(r, v, 2) },
		async:    func(r ops.Rank, v nested) (*ops.Pending[nested], error) { return ops.ScatterAsync(r, v, 2) },
		want:     [3][][]int{{{21, 24}}, {{22, 25}}, {{23, 26}}},
	},
	"all-to-all": {
		blocking: ops.AllToAll[nested],
		async:    ops.AllToAllAsync[nested],
		want:     [3][][]int{{{1, 4}, {11, 14}, {21, 24}}, {{2, 5}, {12, 15}, {22, 25}}, {{3, 6}, {13, 16}, {23, 26}}},
	},
	"a ring": {
		blocking: func(r ops.Rank, v nested) (nested, error) {
			return ops.Exchange(r, v, (r.Comm().Rank+1)%3, (r.Comm().Rank+2)%3)
		},
		want: [3][][]int{allRows[6:], allRows[:3], allRows[3:6]},
	},
	"an exchange with itself": {
		blocking: func(r ops.Rank, v nested) (nested, error) { return ops.Exchange(r, v, r.Comm().Rank, r.Comm().Rank) },
		want:     [3][][]int{allRows[:3], allRows[3:6], allRows[6:]},
	},
	"a transfer that leaves a rank out": {
		blocking: func(r ops.Rank, v nested) (nested, error) {
			switch r.Comm().Rank {
			case 0:
				return ops.Recv(r, v, 2)
			case 2:
				return nil, ops.Send(r, v, 0)
			default:
				return nil, nil
			}
		},
		want: [3][][]int{0: allRows[6:]},
	},
}

// inForm calls the op in one of three ways: blocking, asynchronously, or in a group.
func (c resultCase) inForm(form int, r ops.Rank, value nested) (nested, error) {
	if form == 0 || c.async == nil {
		return c.blocking(r, value)
	}
	var pending *ops.Pending[nested]
	if form == 1 {
		pending = must(c.async(r, value))
	} else if err := ops.Group(r, func(r ops.Rank) error { pending = must(c.async(r, value)); return nil }); err != nil {
		return nil, err
	}
	clear(value) // the caller's map is its own again
	return pending.Wait()
}

// check has each rank use each form, while the other ranks use the other two.
func (c resultCase) check(r lesserRank) error {
	id := r.ID()
	transposed := must(r.Tensors().Of([][]int{{10*id + 1, 10*id + 2, 10*id + 3}, {10*id + 4, 10*id + 5, 10*id + 6}})).Transpose(0, 1)
	empty := must(r.Tensors().Empty(ccl.Float32, 3, 0))
	for round := range 3 {
		result, err := c.inForm((id+round)%3, r, nested{"a": {empty, transposed}})
		switch {
		case err != nil:
			return err
		case c.want[id] == nil && result != nil:
			return fmt.Errorf("got %v, want no result", result)
		case c.want[id] != nil:
			err = tensor.Compare(result["a"][1], c.want[id])
		}
		if err := errors.Join(err, tensor.Compare(transposed, allRows[3*id:3*id+3]), ops.Barrier(r)); err != nil {
			return err
		}
	}
	return nil
}

func TestEveryFormOfAnOpGivesItsResult(t *testing.T) {
	for name, c := range resultCases {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(mock.Run(t.Context(), 3, without(c.check))).To(Succeed())
			g.Expect(mock.Run(t.Context(), 3, without(c.check, ccl.Strict, ccl.Reduction{DType: ccl.Int64, Op: ccl.Avg}))).To(Succeed())
			unchecked := func(r lesserRank) error {
				r.CheckOps(false)
				return c.check(r)
			}
			g.Expect(mock.Run(t.Context(), 3, without(unchecked))).To(Succeed())
		})
	}
}

func TestStartingAnOpWaitsForNoRank(t *testing.T) {
	for early := range 2 {
		started, completed := make(chan struct{}), make(chan struct{})
		NewWithT(t).Expect(mock.Run(t.Context(), 2, func(r *mock.Rank) error {
			one := must(r.Tensors().Of(1))
			if r.ID() != early {
				defer close(completed)
				<-started
				return errors.Join(tensor.Compare(must(ops.Reduce(r, one, ops.Sum)), 2), errorOf(ops.Recv(r, one, early)))
			}
			sum := must(ops.ReduceAsync(r, one, ops.Sum))
			sent := must(ops.SendAsync(r, one, 1-early))
			close(started)
			<-completed // nor does the other rank need this one's Wait
			return errors.Join(errorOf(sent.Wait()), tensor.Compare(must(sum.Wait()), 2))
		})).To(Succeed())
	}
}

func TestAnOpThatTheDeviceLacksIsUnsupportedAndNeedsNoWait(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 2, without(func(r lesserRank) error {
		g := NewWithT(t)
		pair := must(r.Tensors().Of([]int{1, 2}))
		g.Expect(errorOf(ops.AllToAll(r, pair))).To(MatchError(ccl.ErrUnsupported))
		g.Expect(errorOf(ops.AllToAllAsync(r, pair))).To(MatchError(ccl.ErrUnsupported))
		g.Expect(errorOf(ops.Exchange(r, pair, 1-r.ID(), 1-r.ID()))).To(MatchError(ccl.ErrUnsupported))
		return ops.Barrier(r)
	}, ccl.AllToAll, ccl.Recv))).To(Succeed())
}
