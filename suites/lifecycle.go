package suites

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/internal/timing"
)

func communicatorSpecs(w *World, times timing.Suites) {
	It("init gives each rank its place in a working communicator", w.OnRanks(func(r *Rank) {
		members := reversed(allRanks(r.Size())) // not the world's order, which a backend might merely repeat
		comm, err := ccl.Join(r.Context(), r.Device(), r.Store(), "reversed", slices.Index(members, r.ID()), r.Size())
		Expect(err).NotTo(HaveOccurred())
		expectMembers(r, "a communicator of the ranks in reverse order", comm, members)
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}, Needs(ccl.AllGather, ccl.Int32)))

	It("destroy ends one communicator and leaves the others working", w.OnRanks(func(r *Rank) {
		first := connect(r, "first")
		spare := spareComm(r)
		expectWorking(r, "a new communicator", first)
		Expect(r.Device().Destroy(r.Context(), first)).To(Succeed())
		expectWorking(r, "another communicator, after the first was destroyed", spare)
		expectWorking(r, "the world, after another communicator was destroyed", r.Comm())
	}, needsSums))

	It("finalize flushes a communicator's calls before it is destroyed", w.OnRanks(func(r *Rank) {
		extras := r.Device().Extras()
		comm := connect(r, "finalized")
		operand := ownTensor(r, ccl.Int32, 3)
		// A library may connect lazily, and would then hold the next call up until all ranks had made it.
		expectWorking(r, "a new communicator", comm)
		if r.ID() == 1 {
			time.Sleep(times.FinalizeLag)
		}
		Expect(enqueue(r, sumInPlace(comm, operand))).To(Succeed())
		Expect(extras.Finalize(r.Context(), comm)).To(Succeed())
		Expect(operand).To(HaveValues(sumOfValues(r, 3)), "the result of an all-reduce when finalize had returned, with no sync")
		if extras.AsyncError != nil {
			Expect(extras.AsyncError(comm)).To(Succeed(), "the communicator's state after finalize")
		}
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
	}, needsSums, Needs(ccl.Finalize)))

	It("abort releases an idle communicator, and a new one then works", w.OnRanks(func(r *Rank) {
		Expect(r.Device().Abort(idleComm(r))).To(Succeed())

		replacement := connect(r, "replacement")
		expectWorking(r, "a communicator made after another was aborted", replacement)
		Expect(r.Device().Destroy(r.Context(), replacement)).To(Succeed())
	}, needsSums))

	It("abort ends a call that the other ranks never join", w.OnRanks(func(r *Rank) {
		comm := idleComm(r)
		lonely := sumInPlace(comm, ownTensor(r, ccl.Int32, 3))
		lonely.Stream = newStream(r)
		if r.ID() == 0 {
			Expect(enqueue(r, lonely)).To(Succeed())
			signal(r, "pending")
		}
		await(r, "pending")
		Expect(r.Device().Abort(comm)).To(Succeed())
		expectWorking(r, "the world, after another communicator was aborted", r.Comm())
	}, needsSums, Needs(ccl.Abort), MinRanks(2)))

	It("split orders each color by key, and leaves out ranks with no color", w.OnRanks(func(r *Rank) {
		colorOf := func(rank int) int { return []int{0, 1, 0, ccl.NoColor}[rank%4] }
		comm, members := splitBackward(r, colorOf)
		if colorOf(r.ID()) == ccl.NoColor {
			Expect(judge.NoComm("a rank with no color", comm)).To(Succeed())
			return
		}
		expectMembers(r, "the communicator from a split whose keys reverse the ranks", comm, members)
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
	}, Needs(ccl.Split, ccl.AllGather, ccl.Int32)))

	It("repeated init and destroy leaks nothing", w.OnRanks(func(r *Rank) {
		rounds := 10
		if w.Full() {
			rounds = 100
		}
		expectNoLeak(w, r, rounds, func(round int) {
			comm := connect(r, fmt.Sprint("round ", round))
			expectWorking(r, fmt.Sprint("the communicator of round ", round), comm)
			Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		})
	}, needsSums))
}

// idleComm returns a new communicator of all ranks, which has been used and on which no rank has a call left.
func idleComm(r *Rank) ccl.Comm {
	comm := connect(r, "idle")
	expectWorking(r, "a new communicator", comm) // a library may connect lazily, which needs every rank
	expectWorking(r, "the world", r.Comm())      // every rank is then past its use of comm
	return comm
}

// splitBackward splits the world by color, with keys that reverse the ranks.
// It returns this rank's communicator, and the ranks of the world that should be in it, in order.
func splitBackward(r *Rank, colorOf func(rank int) int) (comm ccl.Comm, members []int) {
	color := colorOf(r.ID())
	comm, err := r.Device().Split(r.Context(), r.Comm(), color, -r.ID())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return comm, filtered(reversed(allRanks(r.Size())), func(rank int) bool { return colorOf(rank) == color })
}
