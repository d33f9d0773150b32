package perf

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Attempts is how often something that seems slow is timed before it is taken to be.
const Attempts = 4

// Peers compares pairs of ranks that should be equally fast: those within a host with each other, and those across hosts.
type Peers struct {
	// Hosts has the host of each rank.
	Hosts  []string
	OnGPUs bool
	// Best is the least time that each pair has taken. Noise only ever adds to a time.
	Best map[Pair]time.Duration
}

// Add records a time, unless the pair has had a better one.
func (p *Peers) Add(pair Pair, took time.Duration) {
	if p.Best == nil {
		p.Best = map[Pair]time.Duration{}
	}
	if best, isTimed := p.Best[pair]; !isTimed || took < best {
		p.Best[pair] = took
	}
}

// Slow lists the pairs that take far longer than their peers, the slowest first.
func (p *Peers) Slow() []Pair {
	usual := p.usualTimes()
	var slow []Pair
	for pair, took := range p.Best {
		if took > p.limit(usual[p.reachOf(pair)]) {
			slow = append(slow, pair)
		}
	}
	slices.SortFunc(slow, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(p.Best[b], p.Best[a]), slices.Compare(a[:], b[:]))
	})
	return slow
}

// reach is how far apart a pair's ranks are. A pair's peers are the pairs of the same reach.
type reach int

const (
	withinHost reach = iota
	acrossHosts
	reaches
)

func (p *Peers) reachOf(pair Pair) reach {
	if p.Hosts[pair[0]] == p.Hosts[pair[1]] {
		return withinHost
	}
	return acrossHosts
}

// usualTimes returns the lower quartile of each reach. The median would not do: among three ranks, one slow rank is in most of the pairs.
func (p *Peers) usualTimes() [reaches]time.Duration {
	var times [reaches][]time.Duration
	for pair, took := range p.Best {
		reach := p.reachOf(pair)
		times[reach] = append(times[reach], took)
	}
	var usual [reaches]time.Duration
	for reach := range reaches {
		if len(times[reach]) > 0 {
			usual[reach] = Percentile(times[reach], 25)
		}
	}
	return usual
}

// lostTimeSlice is what a rank that shares processors may lose to the scheduler, however short its call.
const lostTimeSlice = 500 * time.Microsecond

// limit is the longest that a pair may take whose peers take the usual time.
func (p *Peers) limit(usual time.Duration) time.Duration {
	if p.OnGPUs {
		return usual * 3 / 2
	}
	return usual*3 + lostTimeSlice
}

// describe gives the pair's time, its peers' and the limit.
func (p *Peers) describe(pair Pair) string {
	who := fmt.Sprintf("ranks %d and %d take", pair[0], pair[1])
	if pair[0] == pair[1] {
		who = fmt.Sprintf("rank %d takes", pair[0])
	}
	took := p.Best[pair]
	usual := p.usualTimes()[p.reachOf(pair)]
	ratio := float64(took) / float64(max(usual, 1))
	return fmt.Sprintf("%s %.0f us at best, %.1f times the peers' %.0f us, and up to %.0f us is allowed",
		who, microseconds(took), ratio, microseconds(usual), microseconds(p.limit(usual)))
}
