package perf

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// Comparison is what a comparison of peers has found. It is zero if none is slow.
type Comparison struct {
	// Suspects each have, as their first evidence, what is too slow about them.
	Suspects []report.Suspect
	// Unblamed describes slow pairs that point at no suspect.
	Unblamed string
}

// ShortfallOf says what is too slow about a suspect of a [Comparison].
func ShortfallOf(suspect report.Suspect) error {
	return fmt.Errorf("%s is %s", suspect, suspect.Evidence[0])
}

const (
	// rankTimings is how often a slow rank or host is timed, among up to maxWitnesses of its pairs, before it is accused.
	rankTimings  = 3 * Attempts
	maxWitnesses = 3
	// linkTimings is the same for a link. A job has many more of those, each with its chance of bad luck.
	linkTimings = 4 * Attempts
	// maxNeighbours is how many ranks of its own host a rank is timed with, to tell it from its links.
	maxNeighbours = 16

	// maxRounds bounds a comparison. Only in the first noiseRounds are widespread slow pairs timed again.
	maxRounds   = 200
	noiseRounds = 32
)

// Compare finds what the slow pairs have in common: ranks, hosts and links, however many.
// It times pairs again until they are fast enough, or have been slow too often for noise while their fastest peer was not.
//
// It compares their usual times, and then the means of those that are left.
func (p *Peers) Compare() Comparison {
	c := p.compare()
	p.leaveOut(c.Suspects)
	p.byMean = true
	// The fastest pair may be another now, and a lead must be timed beside that one.
	clear(p.controls[:])
	for pair := range p.timings {
		p.timings[pair] = 1
	}
	byMean := p.compare()
	c.Suspects = slices.Concat(c.Suspects, byMean.Suspects)
	c.Unblamed = cmp.Or(c.Unblamed, byMean.Unblamed)
	slices.SortStableFunc(c.Suspects, func(a, b report.Suspect) int { return cmp.Compare(a.Rank, b.Rank) })
	return c
}

func (p *Peers) compare() Comparison {
	e := p.explain()
	for round := range maxRounds {
		var wanted []Pair
		for _, l := range e.leads {
			wanted = append(wanted, p.wantedBy(l)...)
		}
		if round < noiseRounds {
			wanted = append(wanted, p.timedLessThan(Attempts, e.unexplained)...)
		}
		if wanted == nil {
			break
		}
		p.timeWithControls(disjoint(wanted))
		e = p.explain()
	}

	var c Comparison
	for _, l := range e.leads {
		if p.wantedBy(l) == nil {
			c.Suspects = append(c.Suspects, p.suspectOf(l))
		} else {
			e.unexplained = append(e.unexplained, l.slow...)
		}
	}
	if e.unexplained != nil {
		c.Unblamed = fmt.Sprintf(
			"%d of %d figures are slower than their peers, but no rank, host or link stands out, so the topology may be the cause: %s",
			len(e.unexplained), len(p.best), p.describe(slices.MaxFunc(e.unexplained, p.compareTimes)))
	}
	return c
}

// wantedBy returns the pairs that must be timed before the lead is a suspect.
func (p *Peers) wantedBy(l lead) []Pair {
	if untimed := p.timedLessThan(1, p.neighbouringPairs(l)); untimed != nil {
		return untimed
	}
	if l.kind == report.BadLink {
		return p.timedLessThan(linkTimings, l.slow[:1])
	}
	// Each rank starts at another partner, so that several can be timed side by side.
	var witnesses []Pair
	for i := range min(len(l.slow), maxWitnesses) {
		witnesses = append(witnesses, l.slow[(l.ranks[0]+i)%len(l.slow)])
	}
	return p.timedLessThan(rankTimings/len(witnesses), witnesses)
}

// neighbouringPairs returns, for a collective that is slow within a host, the pairs of the lead's ranks there.
// In a large job only some of them have been timed.
func (p *Peers) neighbouringPairs(l lead) []Pair {
	if p.Copy != "" || p.reachOf(l.slow[0]) != withinHost {
		return nil
	}
	neighbours := p.ranksOn[p.Hosts[l.ranks[0]]]
	neighbours = neighbours[:min(len(neighbours), maxNeighbours)]
	var pairs []Pair
	for _, rank := range l.ranks[:min(len(l.ranks), maxNeighbours)] {
		for _, neighbour := range neighbours {
			if neighbour != rank {
				pairs = append(pairs, Pair{rank, neighbour}.sorted())
			}
		}
	}
	return pairs
}

func (p *Peers) timedLessThan(times int, pairs []Pair) []Pair {
	var short []Pair
	for _, pair := range pairs {
		if p.timings[pair] < times && !p.isLeftOut(pair) {
			short = append(short, pair)
		}
	}
	return short
}

func (p *Peers) timeWithControls(pairs []Pair) {
	p.Time(pairs)
	for r := range reaches {
		if slices.ContainsFunc(pairs, func(pair Pair) bool { return p.reachOf(pair) == r }) {
			p.timeControl(r)
		}
	}
}

func (p *Peers) suspectOf(l lead) report.Suspect {
	tooSlow := "too slow"
	if p.Copy != "" {
		tooSlow += " at " + p.Copy
	}
	leastSlow := slices.MinFunc(l.slow, p.compareTimes)
	rank := l.ranks[0]
	suspect := report.Suspect{Kind: l.kind, Rank: rank, Host: p.Hosts[rank], Evidence: []string{tooSlow + ": " + p.describe(leastSlow)}}
	if l.kind == report.BadLink {
		suspect.Peer = &report.Peer{Rank: l.ranks[1], Host: p.Hosts[l.ranks[1]]}
	}
	return suspect
}
