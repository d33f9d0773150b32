package fabric

import (
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
)

const (
	// maxReuse is how many partners a rank may lend to a larger set beside its own. It keeps the rounds few.
	maxReuse = 4
	// Up to fewHosts, a rail has too few pairs to tell it from its NICs, so pairs across rails are timed too.
	fewHosts = 3
)

// probePairs returns the pairs across hosts that tell the parts apart. On its own rail, each rank meets up to three others
// in its domain, three below its switch and three below other switches, however large the job.
func (l *Layout) probePairs() [][]int {
	var pairs [][]int
	for _, onRail := range partition.By(l.ranks, l.railOf) {
		for _, together := range partition.By(onRail, l.islandOf) {
			pairs = append(pairs, acrossSets(partition.By(together, l.hostOf))...)
		}
		switches := partition.By(onRail, l.switchOf)
		for _, below := range switches {
			pairs = append(pairs, acrossSets(partition.By(below, l.islandOf))...)
		}
		pairs = append(pairs, acrossSets(switches)...)
	}
	if len(l.names[Host]) <= fewHosts {
		pairs = append(pairs, l.acrossRails()...)
	}
	return pairs
}

// acrossSets pairs the ranks of each set with those of the next in a ring, and of the one opposite.
// A run of bad neighbours then still has a good partner each.
func acrossSets(sets [][]int) [][]int {
	var pairs [][]int
	if len(sets) < 2 {
		return nil
	}
	last := len(sets) - 1
	for i := range last {
		pairs = append(pairs, matched(sets[i], sets[i+1], 0)...)
	}
	// With only two sets, the shift is what gives a rank its second partner.
	pairs = append(pairs, matched(sets[last], sets[0], 1)...)
	if half := len(sets) / 2; half > 1 {
		for i := range len(sets) - half {
			pairs = append(pairs, matched(sets[i], sets[i+half], 0)...)
		}
	}
	return pairs
}

// matched pairs the ranks of two sets by their positions, of which the second's are shifted.
func matched(first, second []int, shift int) [][]int {
	count := min(max(len(first), len(second)), maxReuse*min(len(first), len(second)))
	pairs := make([][]int, count)
	for i := range pairs {
		pairs[i] = sortedPair(first[i%len(first)], second[(i+shift)%len(second)])
	}
	return pairs
}

// acrossRails pairs each rank with the one on the next rail of the next host.
func (l *Layout) acrossRails() [][]int {
	var pairs [][]int
	hosts := partition.By(l.ranks, l.hostOf)
	if len(hosts) < 2 {
		return nil
	}
	for i, own := range hosts {
		pairs = append(pairs, matched(own, hosts[(i+1)%len(hosts)], 1)...)
	}
	return pairs
}

// everyPair returns all pairs of the ranks.
func everyPair(ranks []int) [][]int {
	var pairs [][]int
	for i, first := range ranks {
		for _, second := range ranks[i+1:] {
			pairs = append(pairs, []int{first, second})
		}
	}
	return pairs
}

func sortedPair(a, b int) []int { return []int{min(a, b), max(a, b)} }

// firstRound returns those of the probes that share no rank with an earlier one that it returns, and the rest.
func firstRound(probes []*probe) (round, rest []*probe) {
	isTaken := map[int]bool{}
	for _, p := range probes {
		if slices.ContainsFunc(p.ranks, func(rank int) bool { return isTaken[rank] }) {
			rest = append(rest, p)
			continue
		}
		round = append(round, p)
		for _, rank := range p.ranks {
			isTaken[rank] = true
		}
	}
	return round, rest
}
