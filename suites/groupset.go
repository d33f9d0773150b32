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
	"github.com/allcheck/allcheck/mock"
)

// backwards is a caller's own communicator, whose ranks are not the members' positions.
type backwards struct{ members []group.Member }

func (b *backwards) RankOf(member group.Member) (int, error) {
	return len(b.members) - 1 - slices.Index(b.members, member), nil
}

// onGroupSet gives rank 0 a group set with one worker for each rank of the world.
// The set is the mock's, so it would prove nothing about a real library, and must not count as its pass.
func onGroupSet(w *World, body func(*Rank, *mock.GroupSet, []*mock.Worker, []group.Member), more ...Requirement) func(SpecContext) {
	return w.OnRanks(func(r *Rank) {
		if r.ID() > 0 {
			return
		}
		set := mock.NewGroupSet(r)
		var workers []*mock.Worker
		for i := range r.Size() {
			workers = append(workers, set.NewWorker(fmt.Sprint("worker ", i)))
		}
		body(r, set, workers, mapped(workers, func(w *mock.Worker) group.Member { return w }))
	}, append(more, Needs(ccl.Strict))...)
}

func groupSetSpecs(w *World) {
	It("the group set records each group, with ranks from its own communicator if it has one",
		onGroupSet(w, func(r *Rank, set *mock.GroupSet, workers []*mock.Worker, members []group.Member) {
			custom := &backwards{members}
			plainID, err := set.Create(r.Context(), members, nil)
			Expect(err).NotTo(HaveOccurred())
			customID, err := set.Create(r.Context(), members, custom)
			Expect(err).NotTo(HaveOccurred())
			Expect(set.CheckInit(mock.Creation{Members: members}, mock.Creation{Members: members, Communicator: custom})).To(Succeed())
			Expect(set.CheckInit(mock.Creation{Members: members})).To(MatchError(ContainSubstring("extra: " + string(customID))))

			for position, worker := range workers {
				Expect(worker.Group(plainID)).To(And(HaveField("Rank()", position), HaveField("Size()", r.Size()), HaveField("Transport()", "mock")))
				Expect(worker.Group(customID)).To(HaveField("Rank()", r.Size()-1-position))
			}
			Expect(set.Destroy(r.Context(), plainID)).To(Succeed())
			Expect(set.Destroy(r.Context(), customID)).To(Succeed())
		}))

	It("the group set's teardown check passes only once a group is destroyed",
		onGroupSet(w, func(r *Rank, set *mock.GroupSet, _ []*mock.Worker, members []group.Member) {
			id, err := set.Create(r.Context(), members, nil)
			Expect(err).NotTo(HaveOccurred())
			Expect(set.Destroy(r.Context(), "no such group")).To(Succeed())
			Expect(set.CheckTeardown(id)).To(And(MatchError(ccl.ErrLeak), MatchError(ContainSubstring("created at groupset.go:"))))
			Expect(set.Destroy(r.Context(), id)).To(Succeed())
			Expect(set.CheckTeardown(id)).To(Succeed())
		}))

	It("the group set carries CPU tensors down a pipeline of workers",
		onGroupSet(w, func(r *Rank, set *mock.GroupSet, workers []*mock.Worker, members []group.Member) {
			id, err := set.Create(r.Context(), members, nil)
			Expect(err).NotTo(HaveOccurred())
			held := make([]*tensor.Tensor, 2)
			held[0], err = workers[0].Tensor(10, ccl.Float16, 1.5)
			Expect(err).NotTo(HaveOccurred())
			held[1], err = workers[0].Tensor(3, ccl.Int64, r.Seed())
			Expect(err).NotTo(HaveOccurred())

			for stage := range len(workers) - 1 {
				from, to, sent := workers[stage], workers[stage+1], held
				var sending errgroup.Group
				sending.Go(func() error { return from.Send(r.Context(), id, to, sent...) })
				held, err = to.Receive(r.Context(), id, from)
				Expect(err).NotTo(HaveOccurred())
				Expect(sending.Wait()).To(Succeed())
			}
			Expect(held).To(HaveExactElements(
				And(BeOn(ccl.Host), HaveDType(ccl.Float16), HaveShape(10), HaveValues(1.5)),
				And(BeOn(ccl.Host), HaveDType(ccl.Int64), HaveShape(3), HaveValues(r.Seed())),
			))
			Expect(set.Destroy(r.Context(), id)).To(Succeed())
		}, MinRanks(2)))
}
