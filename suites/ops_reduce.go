package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

var sums = Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum}, ccl.Reduction{DType: ccl.Int32, Op: ccl.Sum})

func reduceSpecs(w *World) {
	It("reduce sum leaves the exact sum on every rank", w.OnRanks(func(r *Rank) {
		input := own(r, ccl.Float32, 3, 5)
		Expect(ops.Reduce(r, input, ops.Sum)).To(And(HaveShape(3, 5), HaveValues(sumOfValues(r, 15))))
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 15)))

		r.By("summing a map of tensors")
		Expect(ops.Reduce(r, map[string]*tensor.Tensor{"count": own(r, ccl.Int32, 7), "loss": input}, ops.Sum)).To(And(
			HaveKeyWithValue("count", And(HaveDType(ccl.Int32), HaveValues(sumOfValues(r, 7)))),
			HaveKeyWithValue("loss", HaveValues(sumOfValues(r, 15))),
		))
	}, sums))

	It("reduce mean leaves the mean on every rank, with an optional scale", w.OnRanks(func(r *Rank) {
		input, totals := own(r, ccl.Float32, 7), sumOfValues(r, 7)
		mean := func(scale float64) []float64 {
			return mapped(totals, func(total int) float64 { return scale * float64(total) / float64(r.Size()) })
		}
		// One rounding for 1/n, one for the products and one for each addition, each of at most 2^-24 of the largest mean.
		bound := float64(r.Size()+2) * 0x1p-24 * mean(1)[6]
		Expect(ops.Reduce(r, input, ops.Mean)).To(BeCloseTo(mean(1), bound))
		Expect(ops.Reduce(r, input, ops.Mean.Times(0.25))).To(BeCloseTo(mean(0.25), bound/4))

		r.By("averaging integers, which rounds toward zero")
		negative := r.TensorAs(ccl.Int32, -valuesOf(r, r.ID(), 1)[0]-min(r.ID(), 1))
		Expect(ops.Reduce(r, negative, ops.Mean)).To(HaveValues((-totals[0] - (r.Size() - 1)) / r.Size()))
	}, sums))
}
