package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
)

func processGroupSpecs(w *World) {
	instantiates := Needs(ccl.Barrier, ccl.AllGather, ccl.Int32)

	It("overlapping groups each reach their own members, in their own order", w.OnRanks(func(r *Rank) {
		registry, all := newRegistry(r), ranksWhere(r, func(int) bool { return true })
		backwards := slices.Clone(all)
		slices.Reverse(backwards)
		for _, ranks := range [][]int{all, backwards, all[:r.Size()/2+1], backwards[:r.Size()/2+1], all[:1]} {
			expectMembers(r, groupOf(registry, ranks))
		}
	}, instantiates))

	It("a group is instantiated once, and takes ranks only until then", w.OnRanks(func(r *Rank) {
		g := groupOf(newRegistry(r), []int{1})
		Expect(g.Add(0)).To(Succeed())
		Expect(g.IsInstantiated()).To(BeFalse())
		link := linkOf(r, g)
		Expect(link.Comm.Size).To(Equal(map[bool]int{true: 2}[g.Has(r.ID())]), "an outsider has no communicator")
		Expect(linkOf(r, g).Comm).To(Equal(link.Comm))
		Expect(g.Add(r.Size() - 1)).To(MatchError(ContainSubstring("has been instantiated")))
		expectMembers(r, g)
	}, instantiates, MinRanks(2)))

	It("a p2p group warms up with an all-to-all", w.OnRanks(func(r *Rank) {
		log, registry := r.Trace(), newRegistry(r)
		g := groupOf(registry, registry.World().Ranks(), group.OfType(group.P2P), group.ForceNew())
		Expect(g.Instantiate(r.Context())).To(Succeed())
		Expect(log.Entries()).To(ContainElements(HaveField("Name", "barrier"), HaveField("Name", "all-to-all")))
		expectMembers(r, g)
	}, instantiates, Needs(ccl.AllToAll), MinRanks(2)))

	It("a tensor x data x pipeline mesh sums along each axis", w.OnRanks(func(r *Rank) {
		registry, t := newRegistry(r), own(r, ccl.Int32, 3)
		stride := 1
		for _, length := range meshOf(r.Size()) {
			line := ranksWhere(r, func(rank int) bool { return rank%stride == r.ID()%stride && rank/stride/length == r.ID()/stride/length })
			g := groupOf(registry, line, group.ForceNew())
			expectMembers(r, g)
			if length > 1 {
				Expect(run(r, sumInPlace(linkOf(r, g).Comm, t))).To(Succeed())
			}
			stride *= length
		}
		Expect(t).To(HaveValues(sumOfValues(r, 3)), "the sums along all three axes make the sum over the world")
	}, instantiates, sums, MinRanks(2)))

	It("groups of the same ranks can be in use at once", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		links := []group.Link{worldLink(r)}
		for range 2 {
			links = append(links, linkOf(r, groupOf(registry, registry.World().Ranks(), group.ForceNew())))
		}
		var operands []*tensor.Tensor
		for i := range links {
			operands = append(operands, own(r, ccl.Int32, 3+i))
		}
		for i, link := range links {
			call := sumInPlace(link.Comm, operands[i])
			call.Stream = link.Stream
			Expect(enqueue(r, call)).To(Succeed())
		}
		for i, link := range slices.Backward(links) {
			Expect(r.Device().Sync(r.Context(), link.Stream)).To(Succeed())
			Expect(operands[i]).To(HaveValues(sumOfValues(r, 3+i)))
		}
	}, instantiates, sums, MinRanks(2)))

	It("a split gives the same communicator as a fresh init", w.OnRanks(func(r *Rank) {
		third := func(rank int) bool { return rank%3 == 2 }
		members := descending(r.Size(), func(rank int) bool { return third(rank) == third(r.ID()) })
		split, err := r.Device().Split(r.Context(), r.Comm(), map[bool]int{true: 1}[third(r.ID())], -r.ID())
		Expect(err).NotTo(HaveOccurred())
		fresh := groupOf(newRegistry(r), members)
		expectMembers(r, fresh)
		Expect(fresh.LocalRank(r.ID())).To(Equal(split.Rank))
		Expect(worldRanksOf(r, split)).To(HaveValues(members))
		Expect(r.Device().Destroy(r.Context(), split)).To(Succeed())
	}, instantiates, Needs(ccl.Split), MinRanks(2)))

	It("up to 100 rounds of create and destroy leak nothing", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		expectNoLeak(w, r, 100, func(int) {
			g := groupOf(registry, []int{r.Size() - 1, 0})
			expectMembers(r, g)
			Expect(registry.Remove(r.Context(), g.ID())).To(Succeed())
			Expect(r.Tensors().Free()).To(Succeed())
			// An outsider that ran ahead would wait for too long at the end.
			Expect(run(r, ccl.Call{Kind: ccl.Barrier})).To(Succeed())
		})
		Expect(registry.List()).To(HaveLen(1))
	}, instantiates, MinRanks(2)))
}

// meshOf factors a size into the lengths of three axes: 2 x 2 x 2 for 8.
func meshOf(size int) []int {
	mesh := []int{1, 1, 1}
	for factor, axis := 2, 0; size > 1; {
		if size%factor != 0 {
			factor++
			continue
		}
		mesh[axis%3], size, axis = mesh[axis%3]*factor, size/factor, axis+1
	}
	return mesh
}

func ranksWhere(r *Rank, keep func(rank int) bool) []int {
	ranks := descending(r.Size(), keep)
	slices.Reverse(ranks)
	return ranks
}

// newRegistry returns a registry that is cleared when the body ends.
func newRegistry(r *Rank) *group.Registry {
	registry := group.NewRegistry(r.Peer())
	r.Cleanup(func() { Expect(registry.Clear(r.Context())).To(Succeed()) })
	return registry
}

func groupOf(registry *group.Registry, ranks []int, options ...group.Option) *group.Process {
	g, err := registry.Group(ranks, options...)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return g
}

func linkOf(r *Rank, g *group.Process) group.Link {
	link, err := g.Link(r.Context())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return link
}

// expectMembers checks that the group's communicator joins exactly its ranks, in their order.
func expectMembers(r *Rank, g *group.Process) {
	link := linkOf(r, g)
	if !g.Has(r.ID()) || g.Size() == 1 {
		ExpectWithOffset(1, link).To(BeZero())
		return
	}
	Expect(g.LocalRank(r.ID())).To(Equal(link.Comm.Rank), "in %s", g)
	Expect(worldRanksOf(r, link.Comm)).To(HaveValues(g.Ranks()), "in %s", g)
}
