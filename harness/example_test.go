package harness_test

import (
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ops"
)

// Declare specs at the top level of a test file, whose test calls harness.Run(t, "training", mock.Backend()).
func ExampleEachWorld() {
	harness.EachWorld(func(w *harness.World) {
		ginkgo.It("leaves the mean on every rank", w.OnRanks(func(r *harness.Rank) {
			grad := r.Tensor([]float32{float32(2 * r.ID())})
			Expect(ops.Reduce(r, grad, ops.Mean)).To(harness.BeCloseTo(r.Size() - 1))
		}))
	})
}

func ExampleNewBody() {
	harness.EachWorld(func(w *harness.World) {
		scaled := harness.NewBody(w, func(r *harness.Rank, factor int) int { return factor * r.ID() }, harness.MinRanks(2))
		ginkgo.It("returns a result for each rank", func(ctx ginkgo.SpecContext) {
			Expect(scaled.Run(ctx, 10)[:2]).To(Equal([]int{0, 10}))
		})
	})
}
