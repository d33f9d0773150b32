package perf

import (
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/report"
)

// lead is a rank, host or link that would explain some slow pairs. It becomes a suspect if they stay slow when they are timed again.
type lead struct {
	kind report.SuspectKind
	// ranks are the rank, those of the host, or the two ends of the link.
	ranks []int
	// slow are the pairs that it explains, which are all of one reach.
	slow []Pair
}

// explanation is what the times so far amount to.
type explanation struct {
	leads []lead
	// unexplained are slow pairs that are too widespread to be bad links.
	unexplained []Pair
}

// explain accounts for every slow pair.
func (p *Peers) explain() explanation {
	var e explanation
	isAccused := make([]bool, len(p.Hosts))
	hasAccusedEnd := func(pair Pair) bool { return isAccused[pair[0]] || isAccused[pair[1]] }
	for r := range reaches {
		timed := slices.DeleteFunc(slices.Clone(p.timedIn(r)), hasAccusedEnd)
		if len(timed) == 0 {
			continue
		}
		c := reachTimes{Peers: p, reach: r, timed: timed, limit: p.Limit(p.standardOf(r))}
		leads := c.slowRanks()
		rest := c.without(leads)
		if rest.isWidespread() {
			// The topology has slow pairs, and a rank may have met no fast partner by chance. A suspect must be slow even for those.
			stricter := c.heldAgainst(rest.medianSlowTime())
			leads = stricter.slowRanks()
			e.unexplained = append(e.unexplained, c.without(leads).slowPairs()...)
			rest = stricter.without(leads)
		}
		if !rest.isWidespread() {
			e.leads = append(e.leads, rest.slowLinks()...)
		}
		for _, l := range leads {
			for _, rank := range l.ranks {
				isAccused[rank] = true
			}
		}
		e.leads = append(e.leads, leads...)
	}
	return e
}

// reachTimes is some timed pairs of one reach, and the limit that they are held to.
type reachTimes struct {
	*Peers
	reach reach
	timed []Pair
	limit time.Duration
}

func (c reachTimes) isSlow(pair Pair) bool { return c.timeOf(pair) > c.limit }

func (c reachTimes) slowPairs() []Pair {
	return slices.DeleteFunc(slices.Clone(c.timed), func(pair Pair) bool { return !c.isSlow(pair) })
}

func (c reachTimes) medianSlowTime() time.Duration {
	var times []time.Duration
	for _, pair := range c.slowPairs() {
		times = append(times, c.timeOf(pair))
	}
	return Percentile(times, 50)
}

func (c reachTimes) heldAgainst(standard time.Duration) reachTimes {
	c.limit = c.Limit(standard)
	return c
}

// without leaves out every pair that has a rank of the leads.
func (c reachTimes) without(leads []lead) reachTimes {
	isLead := map[int]bool{}
	for _, l := range leads {
		for _, rank := range l.ranks {
			isLead[rank] = true
		}
	}
	c.timed = slices.DeleteFunc(slices.Clone(c.timed), func(pair Pair) bool { return isLead[pair[0]] || isLead[pair[1]] })
	return c
}

// alwaysSlow returns the pairs of each rank that is slow in all of them. For a copy, it is enough that all from it or all to it are.
func (c reachTimes) alwaysSlow() map[int][]Pair {
	type role struct{ rank, end int }
	pairsOf := map[role][]Pair{}
	isEverFast := map[role]bool{}
	for _, pair := range c.timed {
		for end, rank := range slices.Compact([]int{pair[0], pair[1]}) {
			own := role{rank: rank}
			if c.Copy != "" {
				own.end = end
			}
			pairsOf[own] = append(pairsOf[own], pair)
			isEverFast[own] = isEverFast[own] || !c.isSlow(pair)
		}
	}
	slow := map[int][]Pair{}
	for rank := range c.Hosts {
		for end := range 2 {
			if own := (role{rank: rank, end: end}); pairsOf[own] != nil && !isEverFast[own] {
				slow[rank] = pairsOf[own]
			}
		}
	}
	return slow
}

// slowRanks returns the hosts whose ranks are all slow in every pair, and then the ranks that are so by themselves or with two fast partners.
// With one such partner, their link may as well be the cause.
func (c reachTimes) slowRanks() []lead {
	slow := c.alwaysSlow()
	standsOut := func(rank int) bool {
		fastPartners := 0
		for _, pair := range slow[rank] {
			if slow[pair.otherThan(rank)] == nil {
				fastPartners++
			}
		}
		return slow[rank] != nil && (c.reach == alone || fastPartners >= 2)
	}
	var leads []lead
	for _, host := range slices.Sorted(maps.Keys(c.ranksOn)) {
		ranks := c.ranksOn[host]
		isAllSlow := !slices.ContainsFunc(ranks, func(rank int) bool { return slow[rank] == nil })
		isSlowWithin := c.reach == withinHost && len(ranks) > 2
		if len(c.ranksOn) > 1 && isAllSlow && (isSlowWithin || slices.ContainsFunc(ranks, standsOut)) {
			leads = append(leads, lead{kind: report.BadHost, ranks: ranks, slow: slow[ranks[0]]})
			continue
		}
		for _, rank := range ranks {
			if standsOut(rank) {
				leads = append(leads, lead{kind: report.BadRank, ranks: []int{rank}, slow: slow[rank]})
			}
		}
	}
	return leads
}

// slowLinks makes one link of all the slow pairs between two hosts, and of both directions between two ranks.
func (c reachTimes) slowLinks() []lead {
	var links []lead
	places := map[linkKey]int{}
	for _, pair := range c.slowPairs() {
		place, seen := places[c.linkOf(pair)]
		if !seen {
			place = len(links)
			places[c.linkOf(pair)] = place
			ends := pair.sorted()
			links = append(links, lead{kind: report.BadLink, ranks: ends[:]})
		}
		links[place].slow = append(links[place].slow, pair)
	}
	return links
}

// isWidespread reports whether the slow links are too many to be faults, as on a machine whose GPUs are not all linked alike.
func (c reachTimes) isWidespread() bool {
	const (
		fewLinks = 3
		// One in so many of the links that were timed is the most that can be faulty, unless they are few.
		faultyShare = 5
	)
	slowLinks := len(c.slowLinks())
	if slowLinks > fewLinks && slowLinks*faultyShare > c.countLinks() {
		return true
	}
	// Four GPUs may have as few as two slow links by design.
	return c.OnGPUs && slowLinks > 1 && 2*countRanks(c.slowPairs()) > countRanks(c.timed)
}

// countLinks counts the links that have been timed.
func (c reachTimes) countLinks() int {
	links := map[linkKey]bool{}
	for _, pair := range c.timed {
		links[c.linkOf(pair)] = true
	}
	return len(links)
}

// countRanks counts the ranks that are in any of the pairs.
func countRanks(pairs []Pair) int {
	ranks := map[int]bool{}
	for _, pair := range pairs {
		ranks[pair[0]] = true
		ranks[pair[1]] = true
	}
	return len(ranks)
}
