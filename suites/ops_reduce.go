package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

func reduceSpecs(w *World) {
	It("reduce sum leaves the exact sum on every rank", w.OnRanks(func(r *Rank) {
		own := valuesWithin(exactInFloat32, r, r.ID(), 15)
		totals := sumWithin(exactInFloat32, r, 15)
		input := r.TensorAs(ccl.Float32, own, 3, 5)
		Expect(ops.Reduce(r, input, ops.Sum)).To(And(HaveShape(3, 5), HaveValues(totals)), "the sum over the ranks")
		Expect(input).To(HaveValues(own), unchangedInput)

		r.By("summing a map of tensors")
		sums, err := ops.Reduce(r, map[string]*tensor.Tensor{"count": ownTensor(r, ccl.Int32, 7), "loss": input}, ops.Sum)
		Expect(err).NotTo(HaveOccurred())
		expectKeys("the sums", sums, "count", "loss")
		Expect(sums["count"]).To(And(HaveDType(ccl.Int32), HaveValues(sumOfValues(r, 7))), `the sum of "count"`)
		Expect(sums["loss"]).To(HaveValues(totals), `the sum of "loss"`)
	}, needsSums))

	It("reduce mean leaves the mean on every rank, with an optional scale", w.OnRanks(func(r *Rank) {
		input := ownTensor(r, ccl.Float32, 7)
		totals := sumOfValues(r, 7)
		means := func(scale float64) []float64 {
			return mapped(totals, func(total int) float64 { return scale * float64(total) / float64(r.Size()) })
		}
		// One rounding for 1/n, one for the products and one for each addition, each of at most 2^-24 of the largest mean.
		bound := float64(r.Size()+2) * 0x1p-24 * slices.Max(means(1))
		Expect(ops.Reduce(r, input, ops.Mean)).To(BeCloseTo(means(1), bound), "the mean over the ranks, to within %.2g", bound)
		Expect(ops.Reduce(r, input, ops.Mean.Times(0.25))).To(BeCloseTo(means(0.25), bound/4), "a quarter of the mean, to within %.2g", bound/4)

		r.By("averaging integers, which rounds toward zero")
		// Every rank but the first takes off one more, so that the mean is no whole number.
		own := -valuesOf(r, r.ID(), 1)[0]
		if r.ID() > 0 {
			own--
		}
		total := -totals[0] - (r.Size() - 1)
		Expect(ops.Reduce(r, r.TensorAs(ccl.Int32, own), ops.Mean)).
			To(HaveValues(total/r.Size()), "the mean of %d integers whose sum is %d", r.Size(), total)
	}, needsSums))
}
