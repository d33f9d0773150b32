// Package harness runs Ginkgo specs on rank processes.
//
// The Ginkgo process is the driver, and never a rank. For each world, which is
// a backend at one size, it starts copies of its own executable; each builds
// the same spec tree, and runs the bodies that the driver asks for.
//
//	func TestTraining(t *testing.T) { harness.Run(t, "training", mock.Backend()) }
//
//	var _ = Describe("gradient averaging", func() {
//		harness.EachWorld(func(w *harness.World) {
//			It("leaves the mean on every rank", w.OnRanks(func(r *harness.Rank) {
//				grad := r.Tensor([]float32{float32(2 * r.ID())})
//				Expect(ops.Reduce(r, grad, ops.Mean)).To(harness.BeCloseTo(r.Size() - 1))
//			}))
//		})
//	})
package harness
