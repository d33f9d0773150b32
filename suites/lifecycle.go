package suites

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

func communicatorSpecs(w *World) {
	It("init gives each rank its place in a working communicator", w.OnRanks(func(r *Rank) {
		place := r.Size() - 1 - r.ID() // not the world's order, which a backend might merely repeat
		comm, err := ccl.Join(r.Context(), r.Device(), r.Store(), "reversed", place, r.Size())
		Expect(err).NotTo(HaveOccurred())
		Expect(comm).To(And(HaveField("Rank", place), HaveField("Size", r.Size())))
		Expect(worldRanksOf(r, comm)).To(HaveValues(descending(r.Size(), func(int) bool { return true })))
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}, Needs(ccl.AllGather, ccl.Int32)))

	It("destroy ends one communicator and leaves the others working", w.OnRanks(func(r *Rank) {
		first, second := connect(r, "first"), connect(r, "second")
		expectWorking(r, first)
		Expect(r.Device().Destroy(r.Context(), first)).To(Succeed())
		expectWorking(r, second)
		Expect(r.Device().Destroy(r.Context(), second)).To(Succeed())
		expectWorking(r, r.Comm())
	}, sums))

	It("finalize flushes a communicator's calls before it is destroyed", w.OnRanks(func(r *Rank) {
		extras, comm, t := r.Device().Extras(), connect(r, "finalized"), own(r, ccl.Int32, 3)
		expectWorking(r, comm) // a library may connect lazily, and would then hold the next call up until all ranks had made it
		if r.ID() == 1 {
			time.Sleep(50 * time.Millisecond) // so that the other ranks' calls are still pending as they finalize
		}
		Expect(enqueue(r, sumInPlace(comm, t))).To(Succeed())
		Expect(extras.Finalize(r.Context(), comm)).To(Succeed())
		Expect(t).To(HaveValues(sumOfValues(r, 3)), "the result when finalize had returned, with no sync")
		if extras.AsyncError != nil {
			Expect(extras.AsyncError(comm)).To(Succeed())
		}
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
	}, sums, Needs(ccl.Finalize)))

	It("abort releases an idle communicator, and a new one then works", w.OnRanks(func(r *Rank) {
		comm := connect(r, "aborted")
		expectWorking(r, comm)
		expectWorking(r, r.Comm()) // every rank is now past its last use of comm
		Expect(r.Device().Abort(comm)).To(Succeed())

		comm = connect(r, "replacement")
		expectWorking(r, comm)
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}, sums))

	It("abort ends a call that the other ranks never join", w.OnRanks(func(r *Rank) {
		comm := connect(r, "aborted")
		expectWorking(r, comm) // a library may connect lazily, which needs every rank
		expectWorking(r, r.Comm())
		stream, operand := newStream(r), own(r, ccl.Int32, 3)
		if r.ID() == 0 {
			lonely := sumInPlace(comm, operand)
			lonely.Stream = stream
			Expect(enqueue(r, lonely)).To(Succeed())
			Expect(r.Store().Set(r.Context(), "pending", nil)).To(Succeed())
		}
		Expect(r.Store().Get(r.Context(), "pending")).Error().NotTo(HaveOccurred())
		Expect(r.Device().Abort(comm)).To(Succeed())
		expectWorking(r, r.Comm())
	}, sums, Needs(ccl.Abort), MinRanks(2)))

	It("split orders each color by key, and leaves out ranks with no color", w.OnRanks(func(r *Rank) {
		colorOf := func(rank int) int { return []int{0, 1, 0, ccl.NoColor}[rank%4] }
		comm, err := r.Device().Split(r.Context(), r.Comm(), colorOf(r.ID()), -r.ID())
		Expect(err).NotTo(HaveOccurred())
		if colorOf(r.ID()) == ccl.NoColor {
			Expect(comm).To(BeZero())
			return
		}
		members := descending(r.Size(), func(rank int) bool { return colorOf(rank) == colorOf(r.ID()) })
		Expect(comm).To(And(HaveField("Rank", slices.Index(members, r.ID())), HaveField("Size", len(members))))
		Expect(worldRanksOf(r, comm)).To(HaveValues(members))
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}, Needs(ccl.Split, ccl.AllGather, ccl.Int32)))

	It("repeated init and destroy leaks nothing", w.OnRanks(func(r *Rank) {
		rounds := 10
		if w.Full() {
			rounds = 100
		}
		expectNoLeak(w, r, rounds, func(round int) {
			comm := connect(r, fmt.Sprint("round ", round))
			expectWorking(r, comm)
			Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		})
	}, sums))
}

// worldRanksOf gathers, in the communicator's order, each member's rank in the world.
func worldRanksOf(r *Rank, comm ccl.Comm) (*tensor.Tensor, error) {
	own, all := r.TensorAs(ccl.Int32, r.ID()), blank(r, comm.Size)
	return all, run(r, ccl.Call{Kind: ccl.AllGather, Comm: comm, Send: own.Buffer(), Recv: all.Buffer(), Count: 1, DType: ccl.Int32})
}

func descending(size int, keep func(rank int) bool) []int {
	var ranks []int
	for rank := size - 1; rank >= 0; rank-- {
		if keep(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
