package suites

import (
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/harness/trace"
)

// opCall is an op with its arguments.
type opCall func(ops.Rank) (*tensor.Tensor, error)

// disagreement is what most ranks call, and what the odd one out calls instead.
type disagreement struct {
	name, differs string
	usual, odd    opCall
}

func disagreements(r *Rank) []disagreement {
	usual, reshaped, retyped := own(r, ccl.Float32, 2, 3), own(r, ccl.Float32, 3, 2), own(r, ccl.Int32, 2, 3)
	reduce := func(t *tensor.Tensor, how ops.Reduction) opCall {
		return func(r ops.Rank) (*tensor.Tensor, error) { return ops.Reduce(r, t, how) }
	}
	broadcast := func(t *tensor.Tensor, root int) opCall {
		return func(r ops.Rank) (*tensor.Tensor, error) { return ops.Broadcast(r, t, root) }
	}
	gather := func(t *tensor.Tensor) opCall {
		return func(r ops.Rank) (*tensor.Tensor, error) { return ops.Gather(r, t) }
	}
	pad := func(t *tensor.Tensor) opCall {
		return func(r ops.Rank) (*tensor.Tensor, error) { return ops.Pad(r, t, ops.Padding{Dim: 0}) }
	}
	return []disagreement{
		{"reduce", "shape", reduce(usual, ops.Sum), reduce(reshaped, ops.Sum)},
		{"reduce", "dtype", reduce(usual, ops.Sum), reduce(retyped, ops.Sum)},
		{"reduce", "op", reduce(usual, ops.Sum), reduce(usual, ops.Mean)},
		{"gather", "shape", gather(usual), gather(reshaped)},
		{"gather", "dtype", gather(usual), gather(retyped)},
		{"broadcast", "shape", broadcast(usual, 0), broadcast(reshaped, 0)},
		{"broadcast", "dtype", broadcast(usual, 0), broadcast(retyped, 0)},
		{"broadcast", "root", broadcast(usual, 0), broadcast(usual, r.Size()-1)},
		{"pad", "shape", pad(usual), pad(reshaped)},
		{"gather", "call", gather(usual), broadcast(usual, 0)},
	}
}

// offLimits is a rank on which no call can reach the backend.
type offLimits struct{ *Rank }

func (o offLimits) Tensors() *tensor.Scope {
	o.Fail("the op went on to the backend")
	return nil
}

func checkerSpecs(w *World) {
	It("the op checker fails every rank alike when one differs, before the backend is entered", w.OnRanks(func(r *Rank) {
		oddRank := int(uint64(r.Seed()) % uint64(r.Size()))
		for _, d := range disagreements(r) {
			r.By(d.name + " where the " + d.differs + " differs")
			call := d.usual
			if r.ID() == oddRank {
				call = d.odd
			}
			if r.Size() > 1 { // one rank cannot disagree
				_, err := call(offLimits{r})
				r.ExpectError(err, ccl.ErrMismatch)
				mismatch, ok := errors.AsType[*trace.MismatchError](err)
				Expect(ok).To(BeTrue(), "want a *trace.MismatchError, got %v", err)
				Expect(mismatch.Differs).To(Equal(d.differs))
				Expect(mismatch.Calls).To(HaveLen(r.Size()))
				Expect(mismatch.Calls[oddRank].Text).NotTo(Equal(mismatch.Calls[(oddRank+1)%r.Size()].Text))
			}
			Expect(d.usual(r)).Error().NotTo(HaveOccurred(), "the same op must pass when all ranks agree")
		}
	}, sums, Needs(ccl.AllGather, ccl.Broadcast, ccl.Int64)))
}
