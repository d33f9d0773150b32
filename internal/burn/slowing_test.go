package burn

import (
	"math"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// warming burns for two minutes, in which the calls of the groups that are struck come to take about twice as long.
func warming(hosts, perHost int, isStruck func(Group) bool) *machine {
	m := newMachine(hosts, perHost, 2*time.Minute)
	m.slowness = func(group Group) float64 {
		if !isStruck(group) {
			return 1
		}
		return 2 - math.Exp(-m.elapsed.Minutes()*2)
	}
	return m
}

func TestARankThatSlowsIsNamed(t *testing.T) {
	for name, tc := range map[string]struct {
		hosts, perHost int
		isStruck       func(Group) bool
	}{
		"in every call":        {4, 8, func(g Group) bool { return g.has(1) }},
		"as one of two":        {1, 2, func(g Group) bool { return g.has(1) }},
		"only over NVLink":     {1, 8, func(g Group) bool { return g.has(1) && g.Size > 1 }},
		"only among 4":         {1, 4, func(g Group) bool { return g.has(1) && g.Size > 1 }},
		"only through its NIC": {64, 2, func(g Group) bool { return g.has(1) && g.Stride > 1 }},
	} {
		found := warming(tc.hosts, tc.perHost, tc.isStruck).burn()
		g := NewWithT(t)
		g.Expect(found.Outcome).To(Equal(verdict.TooSlow), name)
		g.Expect(named(found)).To(Equal([]string{"rank 1 (node0, GPU-1)"}), name)
	}
	golden.Failure(t, "slowed", told(warming(1, 8, func(g Group) bool { return g.has(1) && g.Size > 1 }).burn()))
}

func TestAMachineThatWarmsEvenlyAccusesNobody(t *testing.T) {
	g := NewWithT(t)
	steady := newMachine(4, 8, 2*time.Minute)
	g.Expect(steady.burn()).To(Equal(Judgement{Outcome: verdict.Passed}))
	g.Expect(steady.Remarks()).To(BeEmpty())

	even := warming(4, 8, func(Group) bool { return true })
	g.Expect(even.burn()).To(Equal(Judgement{Outcome: verdict.Passed}))
	g.Expect(even.Remarks()).To(ConsistOf(HaveField("Text", ContainSubstring("no group of ranks has slowed more than its peers"))))
}

func TestAHiccupOrAGroupThatWasNeverLikeItsPeersFailsNothing(t *testing.T) {
	for name, pace := range map[string]func(*machine, Group) float64{
		"a hiccup": func(m *machine, g Group) float64 {
			if g.has(1) && m.timedRounds%lastingRounds != 0 {
				return 10
			}
			return 1
		},
		"never alike": func(_ *machine, g Group) float64 { return 1 + float64(g.First%3) },
	} {
		m := newMachine(4, 8, time.Minute)
		m.slowness = func(g Group) float64 { return pace(m, g) }
		NewWithT(t).Expect(m.burn().Message).To(BeEmpty(), name)
	}
}

func TestAGPUThatSaysItIsThrottled(t *testing.T) {
	throttledIn := func(rounds []int, ranks ...int) Judgement {
		m := newMachine(1, 4, time.Second)
		m.spoil = func(round Round, results []Result) {
			for _, rank := range ranks {
				if slices.Contains(rounds, round.Number) {
					results[rank].Sensors.Throttling = "the clocks are held down"
				}
			}
		}
		return m.burn()
	}
	NewWithT(t).Expect(throttledIn([]int{3, 5, 7}, 2).Message).To(BeEmpty(), "a flicker")
	golden.Failure(t, "throttled", told(throttledIn([]int{3, 4}, 2)))
	golden.Failure(t, "all-throttled", told(throttledIn([]int{3, 4}, 0, 1, 2, 3)))
}

func TestAnRDMAPortIsJudgedByItsRise(t *testing.T) {
	risingOnSecondHost := func(counter string) *machine {
		m := newMachine(2, 4, time.Second)
		m.spoil = func(round Round, results []Result) {
			for _, rank := range []int{0, 4, 5} {
				port := rdma.Port{Device: "mlx5_0", Number: 1, State: "ACTIVE", Counters: map[string]uint64{counter: 9}}
				if rank >= 4 && round.Number >= 5 {
					port.Counters[counter]++
				}
				results[rank].Ports = &rdma.Reading{Devices: []rdma.Device{{Name: port.Device, Ports: []rdma.Port{port}}}}
			}
		}
		return m
	}
	golden.Failure(t, "port", told(risingOnSecondHost("link_downed").burn()))

	g := NewWithT(t)
	healthy := risingOnSecondHost("symbol_error")
	g.Expect(healthy.burn().Message).To(BeEmpty())
	last := healthy.portErrors.last
	g.Expect(last).To(Equal(spread{count: 2, sum: 1, most: 1, mostRank: 4}))
}

func TestAPairIsNotHeldAgainstARankThatIsLeftOver(t *testing.T) {
	m := newMachine(1, 3, 10*time.Minute)
	m.slowness = func(group Group) float64 {
		if group.Size > 1 && m.elapsed > time.Minute {
			return 2
		}
		return 1
	}
	NewWithT(t).Expect(m.burn().Message).To(BeEmpty())
}
