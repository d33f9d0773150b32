package group_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/mock"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// unconnected is rank 0 of a job, with no device: a registry needs none until a group is instantiated.
func unconnected(size int) *group.Registry {
	return group.NewRegistry(group.NewPeer(nil, nil, 0, size))
}

func TestTheSameRanksGiveTheSameGroup(t *testing.T) {
	g, registry := NewWithT(t), unconnected(24)
	first := must(registry.Group([]int{1, 23}))
	g.Expect(registry.Group([]int{1, 23})).To(BeIdenticalTo(first))
	g.Expect(registry.Group(registry.World().Ranks())).To(BeIdenticalTo(registry.World()))
	others := []*group.Process{
		must(registry.Group([]int{12, 3})),
		must(registry.Group([]int{23, 1}, group.WithID(7))),
		must(registry.Group([]int{1, 23}, group.ForceNew())),
	}
	var ids []int
	for _, listed := range registry.List() {
		ids = append(ids, listed.ID())
	}
	g.Expect(ids).To(Equal([]int{0, 1, 2, 7, 8}))
	g.Expect(registry.Get(7)).To(BeIdenticalTo(others[1]))
	g.Expect(others[1].LocalRank(1)).To(Equal(1))
	g.Expect(others[1].LocalRank(2)).Error().To(MatchError("rank 2 is not in group 7 of [23 1]"))

	g.Expect(registry.Remove(t.Context(), first.ID())).To(Succeed())
	g.Expect(registry.Group([]int{1, 23})).To(BeIdenticalTo(others[2]))
	g.Expect(first.Instantiate(t.Context())).To(MatchError(ContainSubstring("has been removed")))
	g.Expect(others[0].Add(5)).To(Succeed())
	g.Expect(registry.Group([]int{12, 3, 5})).To(BeIdenticalTo(others[0]))
	g.Expect(registry.Group([]int{12, 3})).NotTo(BeIdenticalTo(others[0]))

	g.Expect(registry.Clear(t.Context())).To(Succeed())
	g.Expect(registry.List()).To(HaveExactElements(HaveField("Size()", 24)))
}

func TestABadRequestNamesItsCauseAndChangesNothing(t *testing.T) {
	g, registry := NewWithT(t), unconnected(4)
	pair := must(registry.Group([]int{0, 1}))
	errorOf := func(_ *group.Process, err error) error { return err }
	refusals := []error{
		errorOf(registry.Group(nil)),
		errorOf(registry.Group([]int{-1})),
		errorOf(registry.Group([]int{0, 4})),
		errorOf(registry.Group([]int{2, 2})),
		pair.Add(3, 1),
		errorOf(registry.Group([]int{2}, group.WithID(0))),
		errorOf(registry.Group([]int{2}, group.WithID(-3))),
		errorOf(registry.Group([]int{2}, group.WithID(1))),
		errorOf(registry.Group([]int{0, 1}, group.OfType(group.P2P))),
		errorOf(registry.Group([]int{2}, group.OfType("fastest"))),
		registry.Remove(t.Context(), 9),
		registry.Remove(t.Context(), 0),
	}
	g.Expect(refusals).To(HaveEach(MatchError(ccl.ErrInvalidArgument)))
	golden.Failure(t, "registry", errors.Join(refusals...).Error())
	g.Expect(registry.List()).To(HaveLen(2))
	g.Expect(pair.Ranks()).To(Equal([]int{0, 1}))
}

func TestMembersNeedNotAgreeOnIDsOrShareARegistry(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 3, func(r *mock.Rank) error {
		var failures []error
		for range 2 {
			registry := group.NewRegistry(r.Peer())
			g := must(registry.Group([]int{2, 0}, group.WithID(10+r.ID())))
			failures = append(failures, g.Instantiate(r.Context()), registry.World().Instantiate(r.Context()), registry.Clear(r.Context()))
		}
		return errors.Join(failures...)
	})).To(Succeed())
}

// mock.Run fails on a leak, so a nil result here means that nothing was left half made.
func TestAFailedStartLeavesNothing(t *testing.T) {
	g, gaveUp := NewWithT(t), make(chan struct{})
	g.Expect(mock.Run(t.Context(), 2, func(r *mock.Rank) error {
		if r.ID() == 1 {
			<-gaveUp
			return nil
		}
		defer close(gaveUp)
		ctx, cancel := context.WithTimeout(r.Context(), 20*time.Millisecond)
		defer cancel()
		world := group.NewRegistry(r.Peer()).World()
		g.Expect(world.Instantiate(ctx)).To(MatchError(MatchRegexp(`instantiating group 0 of \[0 1\]: .*rank 1 never joined`)))
		g.Expect(world.IsInstantiated()).To(BeFalse())

		alone := group.RingConfig{Endpoints: []string{"a:1"}, Own: "a:1", Rings: 2}
		alone.Global = group.Link{Device: refusing{r.Device()}, Comm: r.Comm(), Stream: r.Stream()}
		g.Expect(group.StartRings(r.Context(), r.Peer(), alone)).Error().To(MatchError("starting ring 0: refused"))
		return nil
	})).To(Succeed())
}

type refusing struct{ ccl.Device }

func (refusing) Enqueue(context.Context, ...ccl.Call) error { return errors.New("refused") }

func TestBadRingsAreRefusedBeforeAnythingIsMade(t *testing.T) {
	endpoints := []string{"a:1", "b:1"}
	var failures []string
	for _, config := range []group.RingConfig{
		{Endpoints: endpoints, Own: "a:1"},
		{Endpoints: endpoints, Own: "c:1", Rings: 1},
		{Endpoints: []string{"a:1", "a:1"}, Own: "a:1", Rings: 1},
		{Endpoints: []string{"a"}, Own: "a", Rings: 1},
	} {
		_, err := group.StartRings(t.Context(), nil, config)
		failures = append(failures, fmt.Sprint(err))
	}
	golden.Failure(t, "rings", strings.Join(failures, "\n"))
}

func TestAParameterThatIsNotContiguousIsRefused(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		rings := group.Rings{{Device: r.Device(), Comm: r.Comm(), Stream: r.Stream()}}
		return rings.Broadcast(r.Context(), []group.Parameter{{Tensor: must(r.Tensors().Full(ccl.Int32, 1, 2, 2)).Transpose(0, 1)}})
	})).To(MatchError(ContainSubstring("parameter 0 is not a contiguous tensor")))
}

func TestRankZeroNamesTheEndpointsThatItCannotReach(t *testing.T) {
	present := must(net.Listen("tcp", "127.0.0.1:0"))
	defer present.Close()
	// A port that only an outgoing connection holds accepts none.
	holder := must(net.Dial("tcp", present.Addr().String()))
	defer holder.Close()
	absent := holder.LocalAddr().String()
	own := "rank0:1" // which is never dialled
	config := group.RingConfig{Endpoints: []string{own, present.Addr().String(), absent}, Own: own, Rings: 1, WaitFor: time.Second}
	// The bubble's clock stands still during a dial, and leaps over the pauses between them.
	synctest.Test(t, func(t *testing.T) {
		_, err := group.StartRings(t.Context(), nil, config)
		NewWithT(t).Expect(err).To(MatchError(ccl.ErrTimeout))
		golden.Failure(t, "unreachable", strings.ReplaceAll(err.Error(), absent, "node2:5000"))
	})
}

func TestEachTransportHasOneManager(t *testing.T) {
	g, transports := NewWithT(t), group.NewTransports()
	var builds atomic.Int32
	build := func() (group.Manager, error) {
		builds.Add(1)
		return group.NewManager("pigeon", nil), nil
	}
	g.Expect(transports.Register("pigeon", build)).To(Succeed())
	g.Expect(transports.Register("nccl", build)).NotTo(Succeed())
	g.Expect(builds.Load()).To(BeZero())

	managers := make([]group.Manager, 16)
	var users sync.WaitGroup
	for i := range managers {
		users.Go(func() { managers[i] = must(transports.Get("pigeon")) })
	}
	users.Wait()
	g.Expect(managers).To(HaveEach(BeIdenticalTo(managers[0])))
	g.Expect(builds.Load()).To(BeEquivalentTo(1))
	g.Expect(transports.Get("ncl")).Error().To(MatchError(`unknown transport "ncl" (known: gloo, mock, nccl, nixl, pigeon)`))

	for name, want := range map[string][2]bool{"nccl": {true, false}, "gloo": {false, true}, "nixl": {true, true}} {
		manager := must(transports.Get(name))
		g.Expect([2]bool{manager.Accepts(0), manager.Accepts(ccl.Host)}).To(Equal(want), name)
	}
}

func TestAManagerRefusesWhatItsTransportCannotCarry(t *testing.T) {
	transports := group.NewTransports()
	nccl, gloo := must(transports.Get("nccl")), must(transports.Get("gloo"))
	var refusals []error
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		link := group.Link{Device: r.Device(), Comm: r.Comm(), Stream: r.Stream()}
		onGPU := must(r.Tensors().Of(1))
		refusals = []error{
			nccl.Send(r.Context(), link, 0, onGPU),
			nccl.Send(r.Context(), group.Link{}, 0, onGPU),
			nccl.Send(r.Context(), link, 0, onGPU, nil),
			gloo.Send(r.Context(), link, 0, onGPU),
		}
		return nil
	})).To(Succeed())
	NewWithT(t).Expect(refusals).To(HaveEach(MatchError(ccl.ErrInvalidArgument)))
	golden.Failure(t, "transports", errors.Join(refusals...).Error())
}

// Going through all of 10,000 groups measures the processor's cache as well, so that case stands apart.
func BenchmarkFindingAGroup(b *testing.B) {
	var amongTen float64
	for _, c := range []struct{ groups, sought int }{{10, 10}, {10_000, 10}, {10_000, 10_000}} {
		b.Run(fmt.Sprintf("sought=%d/among=%d", c.sought, c.groups), func(b *testing.B) {
			registry := unconnected(1024)
			ranksOf := func(i int) []int { return []int{100 + i%100, 200 + i/100, 1023} }
			for i := range c.groups {
				must(registry.Group(ranksOf(i)))
			}
			for i := 0; b.Loop(); i += 7 {
				sought := i % c.sought * (c.groups / c.sought)
				found := must(registry.Group(ranksOf(sought)))
				must(registry.Get(found.ID()))
			}
			each := float64(b.Elapsed()) / float64(b.N)
			amongTen = cmp.Or(amongTen, each)
			b.ReportMetric(each/amongTen, "x-among-10")
		})
	}
}
