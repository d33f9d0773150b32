package group_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/group"
	"github.com/allcheck/allcheck/harness/tensor"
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
		must(registry.Group([]int{12, 3})), must(registry.Group([]int{23, 1}, group.WithID(7))), must(registry.Group([]int{1, 23}, group.ForceNew())),
	}
	g.Expect(registry.List()).To(HaveExactElements(HaveField("ID()", 0), HaveField("ID()", 1), HaveField("ID()", 2), HaveField("ID()", 7), HaveField("ID()", 8)))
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
	second := func(_ *group.Process, err error) error { return err }
	for want, err := range map[string]error{
		"needs at least one rank":             second(registry.Group(nil)),
		"rank -1 is out of range":             second(registry.Group([]int{-1})),
		"rank 4 is out of range":              second(registry.Group([]int{0, 4})),
		"rank 2 is in the group twice":        second(registry.Group([]int{2, 2})),
		"rank 1 is in the group twice":        pair.Add(3, 1),
		"id 0 is the world's":                 second(registry.Group([]int{2}, group.WithID(0))),
		"id cannot be -3":                     second(registry.Group([]int{2}, group.WithID(-3))),
		"id 1 is taken by group 1 of [0 1]":   second(registry.Group([]int{2}, group.WithID(1))),
		"another id or type":                  second(registry.Group([]int{0, 1}, group.OfType(group.P2P))),
		`there is no type of group "fastest"`: second(registry.Group([]int{2}, group.OfType("fastest"))),
		"there is no group 9":                 registry.Remove(t.Context(), 9),
		"the world cannot be removed":         registry.Remove(t.Context(), 0),
	} {
		g.Expect(err).To(And(MatchError(ccl.ErrInvalidArgument), MatchError(ContainSubstring(want))))
	}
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
	g, endpoints := NewWithT(t), []string{"a:1", "b:1"}
	for want, config := range map[string]group.RingConfig{
		"1 to 1024 rings, not 0":                     {Endpoints: endpoints, Own: "a:1"},
		`"c:1", is not among the 2 listed: a:1, b:1`: {Endpoints: endpoints, Own: "c:1", Rings: 1},
		"a:1 is listed twice":                        {Endpoints: []string{"a:1", "a:1"}, Own: "a:1", Rings: 1},
		`"a" is not host:port`:                       {Endpoints: []string{"a"}, Own: "a", Rings: 1},
	} {
		g.Expect(group.StartRings(t.Context(), nil, config)).Error().To(MatchError(ContainSubstring(want)))
	}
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
	config := group.RingConfig{Endpoints: []string{"127.0.0.1:1", present.Addr().String(), absent}, Own: "127.0.0.1:1", Rings: 1, WaitFor: time.Second}
	NewWithT(t).Expect(group.StartRings(t.Context(), nil, config)).Error().To(And(MatchError(ccl.ErrTimeout), MatchError("not reachable within 1s: "+absent)))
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

func TestAManagerRefusesAnotherTransportsLink(t *testing.T) {
	NewWithT(t).Expect(mock.Run(t.Context(), 1, func(r *mock.Rank) error {
		link := group.Link{Device: r.Device(), Comm: r.Comm(), Stream: r.Stream()}
		return must(group.NewTransports().Get("nccl")).Send(r.Context(), link, 0, []*tensor.Tensor{must(r.Tensors().Of(1))}...)
	})).To(MatchError(ContainSubstring(`transport nccl was given a link of transport "mock"`)))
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
				must(registry.Get(must(registry.Group(ranksOf(i % c.sought * (c.groups / c.sought)))).ID()))
			}
			each := float64(b.Elapsed()) / float64(b.N)
			amongTen = cmp.Or(amongTen, each)
			b.ReportMetric(each/amongTen, "x-among-10")
		})
	}
}
