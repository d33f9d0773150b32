package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

func transferSpecs(w *World) {
	It("neighbours exchange tensors, and then pass them on", w.OnRanks(func(r *Rank) {
		next := (r.ID() + 1) % r.Size()
		previous := (r.ID() + r.Size() - 1) % r.Size()
		own := []*tensor.Tensor{ownTensor(r, ccl.Int32, 2, 3), ownTensor(r, ccl.Float32)}
		expectFrom := func(rank int, what string, got []*tensor.Tensor) {
			expectTensors(what, got, And(HaveShape(2, 3), HaveValues(valuesOf(r, rank, 6))), And(HaveShape(), HaveValues(valuesOf(r, rank, 1))))
		}
		exchanged, err := ops.Exchange(r, own, next, previous)
		Expect(err).NotTo(HaveOccurred())
		expectFrom(previous, "what the previous rank sent", exchanged)

		r.By("passing rank 0's tensors on until they are back")
		if r.ID() == 0 {
			Expect(ops.Send(r, own, next)).To(Succeed())
		}
		passed, err := ops.Recv(r, own, previous)
		Expect(err).NotTo(HaveOccurred())
		expectFrom(0, "what the previous rank passed on", passed)
		if r.ID() != 0 {
			Expect(ops.Send(r, passed, next)).To(Succeed())
		}
	}, MinRanks(2), Needs(ccl.Send, ccl.Recv, ccl.Int32, ccl.Float32)))
}

func asyncSpecs(w *World) {
	It("asynchronous ops give their results in whatever order they are waited for", w.OnRanks(func(r *Rank) {
		root := seededRank(r)
		input := ownTensor(r, ccl.Int32, 5)
		sum, err := ops.ReduceAsync(r, input, ops.Sum)
		Expect(err).NotTo(HaveOccurred())
		broadcast, err := ops.BroadcastAsync(r, input, root)
		Expect(err).NotTo(HaveOccurred())
		gathered, err := ops.GatherAsync(r, input)
		Expect(err).NotTo(HaveOccurred())

		Expect(broadcast.Wait()).To(HaveValues(valuesOf(r, root, 5)), "the broadcast from root %d", root)
		Expect(gathered.Wait()).To(HaveValues(allValues(r, 5)), "the gathered tensor")
		Expect(sum.Wait()).To(HaveValues(sumOfValues(r, 5)), "the sum over the ranks")
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 5)), unchangedInput)
	}, Needs(ccl.AllReduce, ccl.Broadcast, ccl.AllGather, int32Sum)))
}
