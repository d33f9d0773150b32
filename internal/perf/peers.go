package perf

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/report"
)

// Attempts is how often something that seems slow is timed before it is taken to be.
const Attempts = 4

// Peers compares pairs of ranks that should be equally fast: those within a host with each other, those across hosts,
// and those that are one rank twice. Each is held against the fastest of its peers, since most of them may be slow.
type Peers struct {
	// Hosts has the host of each rank.
	Hosts  []string
	OnGPUs bool
	// Copy names the copy that is timed, from the first rank of a pair to the second. It is "" for a collective, which has no direction.
	Copy string
	// Slack is added to the limit where some ranks are farther than others from a service that does their work.
	Slack time.Duration
	// Measure returns a timing for each of the pairs. [Peers.Compare] gives it only disjoint ones.
	Measure func([]Pair) []Timing
	// LeftOut are ranks, hosts and links that must not be timed. They must be set before any pair is.
	LeftOut []report.Suspect
	// IsExplained, if set, leaves out the pairs that a slow part of the fabric is known to lie between.
	IsExplained func(a, b int) bool

	// best holds the least of each pair's timings. Noise only ever adds to a time.
	best map[Pair]Timing
	// timings counts those of each pair.
	timings map[Pair]int
	// timed lists the pairs of each reach that are not left out, in order unless isUnsorted.
	timed      [reaches][]Pair
	isUnsorted bool
	// fastest remembers the pair of each reach that [Peers.fastestIn] has found, until any time changes.
	fastest map[reach]Pair
	// ranksOn has the ranks of each host.
	ranksOn map[string][]int
	// controls are, for each reach, the times of its fastest pair when that was timed again beside the slow ones.
	controls [reaches][]time.Duration

	// byMean says which of a timing's two times is being compared.
	byMean bool
	// excluded has LeftOut, and the suspects so far.
	excluded exclusions
}

// Timing is what some calls of one pair took.
type Timing struct {
	// Usual is their lower quartile, which holds steady on a busy machine. Mean also shows a pair that is slow in only some calls.
	Usual, Mean time.Duration
}

// TimingOf sums up the times of calls, of which there must be at least one.
func TimingOf(calls []time.Duration) Timing {
	return Timing{Usual: Percentile(calls, 25), Mean: Mean(calls)}
}

// Time measures those of the pairs that are not left out, and returns their timings.
func (p *Peers) Time(pairs []Pair) []Timing {
	if p.best == nil {
		p.begin()
	}
	pairs = slices.DeleteFunc(slices.Clone(pairs), p.isLeftOut)
	if len(pairs) == 0 {
		return nil
	}
	timings := p.Measure(pairs)
	for i, pair := range pairs {
		p.add(pair, timings[i])
	}
	return timings
}

func (p *Peers) begin() {
	p.best = map[Pair]Timing{}
	p.timings = map[Pair]int{}
	p.fastest = map[reach]Pair{}
	p.ranksOn = map[string][]int{}
	for rank, host := range p.Hosts {
		p.ranksOn[host] = append(p.ranksOn[host], rank)
	}
	p.excluded = exclusions{}
	p.leaveOut(p.LeftOut)
}

// Best returns the least usual time of each pair that has been timed.
func (p *Peers) Best() map[Pair]time.Duration {
	usual := make(map[Pair]time.Duration, len(p.best))
	for pair, timing := range p.best {
		usual[pair] = timing.Usual
	}
	return usual
}

// BestOf is [Peers.Best] for one pair.
func (p *Peers) BestOf(pair Pair) time.Duration { return p.best[pair].Usual }

// compared returns the one of a timing's times that is being compared.
func (p *Peers) compared(t Timing) time.Duration {
	if p.byMean {
		return t.Mean
	}
	return t.Usual
}

func (p *Peers) timeOf(pair Pair) time.Duration { return p.compared(p.best[pair]) }

func (p *Peers) add(pair Pair, took Timing) {
	clear(p.fastest)
	p.timings[pair]++
	if best, isTimed := p.best[pair]; isTimed {
		took = Timing{Usual: min(took.Usual, best.Usual), Mean: min(took.Mean, best.Mean)}
	} else {
		r := p.reachOf(pair)
		p.timed[r] = append(p.timed[r], pair)
		p.isUnsorted = true
	}
	p.best[pair] = took
}

// reach is how far apart a pair's ranks are. A pair's peers are the pairs of the same reach.
type reach int

// The reaches, in the order in which they are judged. A rank that is slow in one is left out of the later ones.
const (
	alone reach = iota
	acrossHosts
	withinHost
	reaches
)

func (p *Peers) reachOf(pair Pair) reach {
	switch {
	case pair[0] == pair[1]:
		return alone
	case p.Hosts[pair[0]] == p.Hosts[pair[1]]:
		return withinHost
	default:
		return acrossHosts
	}
}

// timedIn lists the pairs of a reach that have been timed, in order. The caller must not change the list.
func (p *Peers) timedIn(r reach) []Pair {
	if p.isUnsorted {
		for _, pairs := range p.timed {
			slices.SortFunc(pairs, func(a, b Pair) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) })
		}
		p.isUnsorted = false
	}
	return p.timed[r]
}

// fastestIn returns the fastest pair of a reach, in which some pair must have been timed.
func (p *Peers) fastestIn(r reach) Pair {
	if _, isKnown := p.fastest[r]; !isKnown {
		p.fastest[r] = slices.MinFunc(p.timedIn(r), p.compareTimes)
	}
	return p.fastest[r]
}

func (p *Peers) compareTimes(a, b Pair) int { return cmp.Compare(p.timeOf(a), p.timeOf(b)) }

// timeControl times the fastest pair of a reach again. Some pair of that reach must have been timed.
func (p *Peers) timeControl(r reach) {
	control := p.Time([]Pair{p.fastestIn(r)})[0]
	p.controls[r] = append(p.controls[r], p.compared(control))
}

// leastControls is how many times make a median worth having.
const leastControls = 3

// standardOf returns the time that a reach is held against. At first that is the best of any pair. But on a busy machine
// that may have been luck, so it becomes what the fastest pair shows again and again while the slow ones are being timed.
func (p *Peers) standardOf(r reach) time.Duration {
	if len(p.controls[r]) < leastControls {
		return p.timeOf(p.fastestIn(r))
	}
	return Percentile(p.controls[r], 50)
}

// lostTimeSlice is what a rank that shares processors may lose to the scheduler, however short its call.
const lostTimeSlice = 500 * time.Microsecond

// Limit is the longest that a pair may take whose peers can take the standard time.
func (p *Peers) Limit(standard time.Duration) time.Duration {
	if p.OnGPUs {
		return standard*3/2 + p.Slack
	}
	return standard*3 + lostTimeSlice + p.Slack
}

// describe gives the pair's time, its fastest peers' and the limit.
func (p *Peers) describe(pair Pair) string {
	who := fmt.Sprintf("ranks %d and %d take", pair[0], pair[1])
	if pair[0] == pair[1] {
		who = fmt.Sprintf("rank %d alone takes", pair[0])
	}
	statistic := "at best"
	if p.byMean {
		statistic = "on average, being slow in only some calls"
	}
	took := p.timeOf(pair)
	standard := p.standardOf(p.reachOf(pair))
	ratio := float64(took) / float64(max(standard, 1))
	return fmt.Sprintf("%s %.0f us %s, %.1f times the %.0f us of the fastest peers, and up to %.0f us is allowed",
		who, microseconds(took), statistic, ratio, microseconds(standard), microseconds(p.Limit(standard)))
}
