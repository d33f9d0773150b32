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
		exchanged, err := ops.Exchange(r, tensorsToPass(r), nextRank(r), previousRank(r))
		Expect(err).NotTo(HaveOccurred())
		expectPassedFrom(r, previousRank(r), "what the previous rank sent", exchanged)

		// The last rank waits for all the others in turn, which in a large world would outlast the timeout.
		r.InGroups(maxPeers(r), func() { passRound(r) })
	}, MinRanks(2), Needs(ccl.Send, ccl.Recv, ccl.Int32, ccl.Float32)))
}

func nextRank(r *Rank) int     { return (r.ID() + 1) % r.Size() }
func previousRank(r *Rank) int { return (r.ID() + r.Size() - 1) % r.Size() }

func tensorsToPass(r *Rank) []*tensor.Tensor {
	return []*tensor.Tensor{ownTensor(r, ccl.Int32, 2, 3), ownTensor(r, ccl.Float32)}
}

// expectPassedFrom fails the spec unless the tensors are that rank's [tensorsToPass]. what names them.
func expectPassedFrom(r *Rank, rank int, what string, got []*tensor.Tensor) {
	expectTensors(what, got, And(HaveShape(2, 3), HaveValues(valuesOf(r, rank, 6))), And(HaveShape(), HaveValues(valuesOf(r, rank, 1))))
}

func passRound(r *Rank) {
	r.By("passing rank 0's tensors on until they are back")
	own := tensorsToPass(r)
	if r.ID() == 0 {
		Expect(ops.Send(r, own, nextRank(r))).To(Succeed())
	}
	passed, err := ops.Recv(r, own, previousRank(r))
	Expect(err).NotTo(HaveOccurred())
	expectPassedFrom(r, 0, "what the previous rank passed on", passed)
	if r.ID() != 0 {
		Expect(ops.Send(r, passed, nextRank(r))).To(Succeed())
	}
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
