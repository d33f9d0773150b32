package fabric_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

// machine is a simulated cluster. An all-reduce goes round a ring of its ranks, at the pace of the slowest hop.
type machine struct {
	hosts, gpus int
	// perSwitch and perDomain count hosts. 0 means that there are none.
	perSwitch, perDomain int
	// nics is how many each host has, if not one for each GPU.
	nics int
	// hidesSwitches keeps them from the comparison.
	hidesSwitches bool
	// spine is how many times as long a hop between switches takes by design, if not 0.
	spine float64
	// noise is the share of all times that are 20 times too long.
	noise  float64
	faults []fault
	// slowWhole, if set, says which sets of ranks are twice as slow as their hops.
	slowWhole func(ranks []int) bool

	rounds int
}

// fault makes some hops twice as slow as they should be.
type fault struct {
	// suspect is the start of what must be named.
	suspect string
	slows   func(m *machine, from, to int) bool
}

func (f fault) String() string { return f.suspect }

func (m *machine) host(rank int) int { return rank / m.gpus }
func (m *machine) rail(rank int) int { return rank % m.gpus }
func (m *machine) leaf(rank int) int { return m.host(rank) / max(m.perSwitch, 1) }

func (m *machine) domain(rank int) int { return m.host(rank) / max(m.perDomain, 1) }

func (m *machine) isNetwork(a, b int) bool { return m.domain(a) != m.domain(b) }

func nic(rank int) fault {
	return fault{fmt.Sprintf("rank %d (", rank), func(m *machine, a, b int) bool { return a == rank && m.isNetwork(a, b) }}
}

func gpu(rank int) fault {
	return fault{fmt.Sprintf("rank %d (", rank), func(_ *machine, a, _ int) bool { return a == rank }}
}

func nvlinks(rank int) fault {
	return fault{fmt.Sprintf("rank %d (", rank), func(m *machine, a, b int) bool { return a == rank && !m.isNetwork(a, b) }}
}

func wholeHost(host int) fault {
	return fault{fmt.Sprintf("host n%d;", host), func(m *machine, a, _ int) bool { return m.host(a) == host }}
}

func hostNetwork(host int) fault {
	return fault{fmt.Sprintf("host n%d;", host), func(m *machine, a, b int) bool { return m.host(a) == host && m.isNetwork(a, b) }}
}

func hostInside(host int) fault {
	return fault{fmt.Sprintf("host n%d;", host), func(m *machine, a, b int) bool { return m.host(a) == host && m.host(b) == host }}
}

func rail(number int) fault {
	return fault{fmt.Sprintf("rail %d (", number), func(m *machine, a, b int) bool { return m.rail(a) == number && m.isNetwork(a, b) }}
}

func leafSwitch(number int) fault {
	return fault{fmt.Sprintf("switch s%d (", number), func(m *machine, a, b int) bool { return m.leaf(a) == number && m.isNetwork(a, b) }}
}

func uplink(number int) fault {
	return fault{fmt.Sprintf("switch s%d (", number), func(m *machine, a, b int) bool { return m.leaf(a) == number && m.leaf(b) != number }}
}

func railAtSwitch(number, onRail int) fault {
	return fault{fmt.Sprintf("switch s%d on rail %d (", number, onRail), func(m *machine, a, b int) bool {
		return m.leaf(a) == number && m.rail(a) == onRail && m.isNetwork(a, b)
	}}
}

func domain(number int) fault {
	return fault{fmt.Sprintf("NVLink domain d%d (", number), func(m *machine, a, b int) bool {
		return m.domain(a) == number && m.domain(b) == number && m.host(a) != m.host(b)
	}}
}

func (m *machine) places() []fabric.Place {
	places := make([]fabric.Place, m.hosts*m.gpus)
	for rank := range places {
		places[rank].Host = fmt.Sprint("n", m.host(rank))
		places[rank].NICs = []string{fmt.Sprint("mlx5_", m.rail(rank)%cmp.Or(m.nics, m.gpus))}
		if m.perSwitch > 0 && !m.hidesSwitches {
			places[rank].Switch = fmt.Sprint("s", m.leaf(rank))
		}
		if m.perDomain > 0 {
			places[rank].Domain = fmt.Sprint("d", m.domain(rank))
		}
	}
	return places
}

// hop is in microseconds.
func (m *machine) hop(a, b int) float64 {
	took := 100.0
	if m.isNetwork(a, b) {
		took = 800
	}
	if m.leaf(a) != m.leaf(b) {
		took *= max(m.spine, 1)
	}
	if slices.ContainsFunc(m.faults, func(f fault) bool { return f.slows(m, a, b) || f.slows(m, b, a) }) {
		took *= 2
	}
	return took
}

func (m *machine) time(ranks []int, random *rand.Rand) time.Duration {
	slowest := 0.0
	for i, rank := range ranks {
		slowest = max(slowest, m.hop(rank, ranks[(i+1)%len(ranks)]))
	}
	if m.slowWhole != nil && m.slowWhole(ranks) {
		slowest *= 2
	}
	size := float64(len(ranks))
	took := (slowest*2*(size-1)/size + 5*(size-2)/8) * (1 + random.Float64()/10)
	if random.Float64() < m.noise {
		took *= 20
	}
	return time.Duration(took * float64(time.Microsecond))
}

// compare times the groups of every kind. It panics if a round has a rank twice.
func (m *machine) compare(seed uint64) fabric.Outcome {
	random := rand.New(rand.NewPCG(seed, 0))
	return fabric.Comparison{
		Layout: fabric.NewLayout(m.places(), func(int) bool { return false }),
		Kinds:  fabric.Kinds,
		Bytes:  32 << 20,
		Limit:  (&perf.Peers{OnGPUs: true}).Limit,
		Measure: func(sets [][]int) (times []time.Duration) {
			m.rounds++
			isBusy := make([]bool, m.hosts*m.gpus)
			for _, ranks := range sets {
				for _, rank := range ranks {
					if isBusy[rank] {
						panic(fmt.Sprintf("rank %d is twice in a round", rank))
					}
					isBusy[rank] = true
				}
				times = append(times, m.time(ranks, random))
			}
			return times
		},
	}.Run()
}

// comparePairs follows an outcome with the comparison of pairs, as the specs do.
func (m *machine) comparePairs(seed uint64, found fabric.Outcome) perf.Comparison {
	random := rand.New(rand.NewPCG(seed, 1))
	peers := &perf.Peers{OnGPUs: true, LeftOut: found.Suspects, IsExplained: found.Explains}
	for _, place := range m.places() {
		peers.Hosts = append(peers.Hosts, place.Host)
	}
	peers.Measure = func(pairs []perf.Pair) (timings []perf.Timing) {
		for _, pair := range pairs {
			took := m.time(pair[:], random)
			timings = append(timings, perf.Timing{Usual: took, Mean: took})
		}
		return timings
	}
	for _, round := range perf.Rounds(peers.Hosts, 17) {
		peers.Time(round)
	}
	return peers.Compare()
}

// score counts the faults that no suspect names, and the suspects that are no fault.
func (m *machine) score(suspects []report.Suspect) (missed, wrong int) {
	wrong = len(suspects)
	for _, f := range m.faults {
		if slices.ContainsFunc(suspects, func(s report.Suspect) bool { return strings.HasPrefix(s.String()+";", f.suspect) }) {
			wrong--
		} else {
			missed++
		}
	}
	return missed, wrong
}
