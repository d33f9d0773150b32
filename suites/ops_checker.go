package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/judge"
)

func checkerSpecs(w *World) {
	It("the op checker fails every rank alike when one differs, before the backend is entered", w.OnRanks(func(r *Rank) {
		oddRank := seededRank(r)
		for _, d := range disagreements(r) {
			r.By(d.op + " where the " + d.differs + " differs")
			call := d.usual
			if r.ID() == oddRank {
				call = d.odd
			}
			if r.Size() > 1 { // one rank cannot disagree
				err := call(withoutBackend{Rank: r})
				Expect(judge.Mismatch(err, d.differs, oddRank, r.Size())).To(Succeed())
				markAsMeant(r, err)
			}
			Expect(d.usual(r)).To(Succeed(), "the same op, on which all ranks agree")
		}
	}, needsSums, Needs(ccl.AllGather, ccl.Broadcast, ccl.Int64)))
}

// opCall is an op with its arguments. It drops the result.
type opCall func(ops.Rank) error

// disagreement is what most ranks call, and what the odd one out calls instead.
type disagreement struct {
	op string
	// differs is the word for the difference in the op checker's error.
	differs    string
	usual, odd opCall
}

func disagreements(r *Rank) []disagreement {
	usual := ownTensor(r, ccl.Float32, 2, 3)
	reshaped := ownTensor(r, ccl.Float32, 3, 2)
	retyped := ownTensor(r, ccl.Int32, 2, 3)

	errorOf := func(_ *tensor.Tensor, err error) error { return err }
	reduce := func(t *tensor.Tensor, how ops.Reduction) opCall {
		return func(r ops.Rank) error { return errorOf(ops.Reduce(r, t, how)) }
	}
	broadcast := func(t *tensor.Tensor, root int) opCall {
		return func(r ops.Rank) error { return errorOf(ops.Broadcast(r, t, root)) }
	}
	gather := func(t *tensor.Tensor) opCall {
		return func(r ops.Rank) error { return errorOf(ops.Gather(r, t)) }
	}
	pad := func(t *tensor.Tensor) opCall {
		return func(r ops.Rank) error { return errorOf(ops.Pad(r, t, ops.Padding{Dim: 0})) }
	}
	return []disagreement{
		{op: "reduce", differs: "shape", usual: reduce(usual, ops.Sum), odd: reduce(reshaped, ops.Sum)},
		{op: "reduce", differs: "dtype", usual: reduce(usual, ops.Sum), odd: reduce(retyped, ops.Sum)},
		{op: "reduce", differs: "op", usual: reduce(usual, ops.Sum), odd: reduce(usual, ops.Mean)},
		{op: "gather", differs: "shape", usual: gather(usual), odd: gather(reshaped)},
		{op: "gather", differs: "dtype", usual: gather(usual), odd: gather(retyped)},
		{op: "broadcast", differs: "shape", usual: broadcast(usual, 0), odd: broadcast(reshaped, 0)},
		{op: "broadcast", differs: "dtype", usual: broadcast(usual, 0), odd: broadcast(retyped, 0)},
		{op: "broadcast", differs: "root", usual: broadcast(usual, 0), odd: broadcast(usual, r.Size()-1)},
		{op: "pad", differs: "shape", usual: pad(usual), odd: pad(reshaped)},
		{op: "gather", differs: "call", usual: gather(usual), odd: broadcast(usual, 0)},
	}
}

// withoutBackend is a rank that fails the spec as soon as an op makes ready to call the backend.
type withoutBackend struct{ *Rank }

func (r withoutBackend) Tensors() *tensor.Scope {
	r.Fail("the op went on to the backend though the ranks' calls differ, want the op checker to refuse it first")
	return nil
}
