package suites

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
	"github.com/allcheck/allcheck/internal/judge"
)

func processGroupSpecs(w *World) {
	instantiates := Needs(ccl.Barrier, ccl.AllGather, ccl.Int32)

	It("overlapping groups each reach their own members, in their own order", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		forward := allRanks(r.Size())
		backward := reversed(forward)
		majority := r.Size()/2 + 1
		for _, ranks := range [][]int{forward, backward, forward[:majority], backward[:majority], forward[:1]} {
			expectGroup(r, groupOf(registry, ranks))
		}
	}, instantiates))

	It("a group is instantiated once, and takes ranks only until then", w.OnRanks(func(r *Rank) {
		pair := groupOf(newRegistry(r), []int{1})
		Expect(pair.Add(0)).To(Succeed())
		if pair.IsInstantiated() {
			r.Fail("the group was instantiated when a rank was added to it, want that to wait for its first use")
		}

		comm := linkOf(r, pair).Comm
		if pair.Has(r.ID()) {
			expectSame("the size of the group's communicator", comm.Size, 2)
		}
		if linkOf(r, pair).Comm != comm {
			r.Fail("the group's second use made another communicator, want the same one")
		}
		Expect(judge.FailsSaying("adding a rank to a group in use", pair.Add(r.Size()-1), "has been instantiated")).To(Succeed())
		expectGroup(r, pair)
	}, instantiates, MinRanks(2)))

	It("a p2p group warms up with an all-to-all", w.OnRanks(inGroups(func(r *Rank) {
		log := r.Trace()
		registry := newRegistry(r)
		p2p := groupOf(registry, registry.World().Ranks(), group.OfType(group.P2P), group.ForceNew())
		Expect(p2p.Instantiate(r.Context())).To(Succeed())
		for _, kind := range []ccl.Kind{ccl.Barrier, ccl.AllToAll} {
			if len(callsOf(log, kind)) == 0 {
				r.Fail(fmt.Sprintf("the group made no %s as it was instantiated, want one to warm it up", kind))
			}
		}
		expectGroup(r, p2p)
	}), instantiates, Needs(ccl.AllToAll), MinRanks(2)))

	It("a tensor x data x pipeline mesh sums along each axis", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		operand := ownTensor(r, ccl.Int32, 3)
		stride := 1
		for _, length := range meshOf(r.Size()) {
			axis := groupOf(registry, lineThrough(r.ID(), stride, length), group.ForceNew())
			expectGroup(r, axis)
			if length > 1 {
				Expect(run(r, sumInPlace(linkOf(r, axis).Comm, operand))).To(Succeed())
			}
			stride *= length
		}
		Expect(operand).To(HaveValues(sumOfValues(r, 3)), "the sum along all three axes, which should be the sum over the world")
	}, instantiates, needsSums, MinRanks(2)))

	It("groups of the same ranks can be in use at once", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		twin := groupOf(registry, registry.World().Ranks(), group.ForceNew())
		links := []group.Link{worldLink(r), spareLink(r), linkOf(r, twin)}
		var operands []*tensor.Tensor
		for i := range links {
			operands = append(operands, ownTensor(r, ccl.Int32, 3+i))
		}
		for i, link := range links {
			call := sumInPlace(link.Comm, operands[i])
			call.Stream = link.Stream
			Expect(enqueue(r, call)).To(Succeed())
		}
		for i, link := range slices.Backward(links) {
			Expect(r.Device().Sync(r.Context(), link.Stream)).To(Succeed())
			Expect(operands[i]).To(HaveValues(sumOfValues(r, 3+i)), "the result of all-reduce %d of %d, each in its own group", i+1, len(links))
		}
	}, instantiates, needsSums, MinRanks(2)))

	It("a split gives the same communicator as a fresh init", w.OnRanks(func(r *Rank) {
		colorOf := func(rank int) int { return []int{0, 0, ccl.NoColor}[rank%3] }
		split, members := splitBackward(r, colorOf)
		if colorOf(r.ID()) == ccl.NoColor {
			return
		}
		expectGroup(r, groupOf(newRegistry(r), members))
		expectMembers(r, "the communicator from the split", split, members)
		Expect(r.Device().Destroy(r.Context(), split)).To(Succeed())
	}, instantiates, Needs(ccl.Split), MinRanks(2)))

	It("up to 100 rounds of create and destroy leak nothing", w.OnRanks(func(r *Rank) {
		registry := newRegistry(r)
		expectNoLeak(w, r, 100, func(int) {
			ends := groupOf(registry, []int{r.Size() - 1, 0})
			expectGroup(r, ends)
			Expect(registry.Remove(r.Context(), ends.ID())).To(Succeed())
			Expect(r.Tensors().Free()).To(Succeed())
			Expect(barrier(r)).To(Succeed()) // an outsider that ran ahead would wait for too long at the end
		})
		expectSame("the number of groups left in the registry, with the world's", len(registry.List()), 1)
	}, instantiates, MinRanks(2)))
}

// meshOf deals a size's prime factors to the lengths of three axes: 2 x 2 x 2 for 8.
func meshOf(size int) [3]int {
	mesh := [3]int{1, 1, 1}
	axis := 0
	for factor := 2; size > 1; factor++ {
		for size%factor == 0 {
			mesh[axis] *= factor
			size /= factor
			axis = (axis + 1) % len(mesh)
		}
	}
	return mesh
}

// lineThrough lists the ranks that are in line with one, along an axis of that length whose neighbours are stride ranks apart.
func lineThrough(rank, stride, length int) []int {
	position := rank / stride % length
	line := make([]int, length)
	for i := range line {
		line[i] = rank + (i-position)*stride
	}
	return line
}

// newRegistry returns a registry that is cleared when the body ends.
func newRegistry(r *Rank) *group.Registry {
	registry := group.NewRegistry(r.Peer())
	r.Cleanup(func() { Expect(registry.Clear(r.Context())).To(Succeed()) })
	return registry
}

func groupOf(registry *group.Registry, ranks []int, options ...group.Option) *group.Process {
	made, err := registry.Group(ranks, options...)
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return made
}

// linkOf returns the group's communicator and stream, and instantiates it if need be.
func linkOf(r *Rank, g *group.Process) group.Link {
	link, err := g.Link(r.Context())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return link
}

// worldLink returns the rank's own communicator and stream, in the form that package group takes.
func worldLink(r *Rank) group.Link {
	return group.Link{Device: r.Device(), Comm: r.Comm(), Stream: r.Stream()}
}

// spareLink returns the [spareComm], with a stream of the body's own.
func spareLink(r *Rank) group.Link {
	return group.Link{Device: r.Device(), Comm: spareComm(r), Stream: newStream(r)}
}

// expectGroup checks that the group's communicator joins exactly its ranks, in their order.
// An outsider has no communicator, and nor has a group of one.
func expectGroup(r *Rank, g *group.Process) {
	link := linkOf(r, g)
	if !g.Has(r.ID()) || g.Size() == 1 {
		if link != (group.Link{}) {
			r.Fail(fmt.Sprintf("%s gave a communicator or a stream to a rank that is alone in it or outside it, want neither", g))
		}
		return
	}
	local, err := g.LocalRank(r.ID())
	Expect(err).NotTo(HaveOccurred())
	expectSame(fmt.Sprintf("this rank's number in %s", g), local, slices.Index(g.Ranks(), r.ID()))
	expectMembers(r, fmt.Sprintf("the communicator of %s", g), link.Comm, g.Ranks())
}
