package suites

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/judge"
	"github.com/allcheck/allcheck/mock"
)

func groupSetSpecs(w *World) {
	It("the group set records each group, with ranks from its own communicator if it has one", onGroupSet(w, func(r *Rank, set groupSet) {
		custom := &backwardRanks{members: set.members}
		plainID := set.create(r, nil)
		customID := set.create(r, custom)
		plainCreation := mock.Creation{Members: set.members}
		customCreation := mock.Creation{Members: set.members, Communicator: custom}
		Expect(set.CheckInit(plainCreation, customCreation)).To(Succeed())
		Expect(judge.FailsSaying("a check that leaves out one group", set.CheckInit(plainCreation), "extra: "+string(customID))).To(Succeed())

		for position, worker := range set.workers {
			inPlain, err := worker.Group(plainID)
			Expect(err).NotTo(HaveOccurred())
			expectSame(fmt.Sprintf("the rank of worker %d", position), inPlain.Rank(), position)
			expectSame("the group's size", inPlain.Size(), len(set.workers))
			expectSame("the group's transport", inPlain.Transport(), "mock")

			inCustom, err := worker.Group(customID)
			Expect(err).NotTo(HaveOccurred())
			expectSame(fmt.Sprintf("the rank of worker %d by the group's own communicator", position), inCustom.Rank(), len(set.workers)-1-position)
		}
		Expect(set.Destroy(r.Context(), plainID)).To(Succeed())
		Expect(set.Destroy(r.Context(), customID)).To(Succeed())
	}))

	It("the group set's teardown check passes only once a group is destroyed", onGroupSet(w, func(r *Rank, set groupSet) {
		id := set.create(r, nil)
		Expect(set.Destroy(r.Context(), "no such group")).To(Succeed())

		const tooSoon = "the teardown check of a live group"
		err := set.CheckTeardown(id)
		Expect(judge.FailsAs(tooSoon, err, ccl.ErrLeak)).To(Succeed())
		Expect(judge.FailsSaying(tooSoon, err, "created at groupset.go:")).To(Succeed())

		Expect(set.Destroy(r.Context(), id)).To(Succeed())
		Expect(set.CheckTeardown(id)).To(Succeed())
	}))

	It("the group set carries CPU tensors down a pipeline of workers", onGroupSet(w, func(r *Rank, set groupSet) {
		id := set.create(r, nil)
		halves, err := set.workers[0].Tensor(10, ccl.Float16, 1.5)
		Expect(err).NotTo(HaveOccurred())
		seeds, err := set.workers[0].Tensor(3, ccl.Int64, r.Seed())
		Expect(err).NotTo(HaveOccurred())

		held := []*tensor.Tensor{halves, seeds}
		for stage := range len(set.workers) - 1 {
			from, to := set.workers[stage], set.workers[stage+1]
			var sending errgroup.Group
			sending.Go(func() error { return from.Send(r.Context(), id, to, held...) })
			received, err := to.Receive(r.Context(), id, from)
			Expect(err).NotTo(HaveOccurred())
			Expect(sending.Wait()).To(Succeed())
			held = received
		}
		expectTensors("what the last worker received", held,
			And(BeOn(ccl.Host), HaveDType(ccl.Float16), HaveShape(10), HaveValues(1.5)),
			And(BeOn(ccl.Host), HaveDType(ccl.Int64), HaveShape(3), HaveValues(r.Seed())))
		Expect(set.Destroy(r.Context(), id)).To(Succeed())
	}, MinRanks(2)))
}

// groupSet is a group set with its workers. members are the same workers, as the type that a group is created from.
type groupSet struct {
	*mock.GroupSet
	workers []*mock.Worker
	members []group.Member
}

// onGroupSet runs body on rank 0 alone, with a group set that has one worker for each rank of the world, up to max-peers.
// The set is the mock's, so it would prove nothing about a real library, and must not count as its pass.
func onGroupSet(w *World, body func(*Rank, groupSet), requirements ...Requirement) func(SpecContext) {
	return w.OnRanks(func(r *Rank) {
		if r.ID() > 0 {
			return
		}
		set := groupSet{GroupSet: mock.NewGroupSet(r)}
		for i := range min(r.Size(), maxPeers(r)) {
			worker := set.NewWorker(fmt.Sprint("worker ", i))
			set.workers = append(set.workers, worker)
			set.members = append(set.members, worker)
		}
		body(r, set)
	}, append(requirements, Needs(ccl.Strict))...)
}

// create makes a group of all the workers. The communicator may be nil.
func (set groupSet) create(r *Rank, communicator group.Communicator) group.ID {
	id, err := set.Create(r.Context(), set.members, communicator)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return id
}

// backwardRanks is a caller's own communicator, whose ranks are not the members' positions.
type backwardRanks struct{ members []group.Member }

func (b *backwardRanks) RankOf(member group.Member) (int, error) {
	return len(b.members) - 1 - slices.Index(b.members, member), nil
}
