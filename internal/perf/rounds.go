package perf

import (
	"slices"

	"github.com/allcheck/allcheck/internal/blame"
)

// Pair is two ranks, or one rank twice for a copy between a GPU and its host.
type Pair [2]int

// Has reports whether the rank is at either end.
func (p Pair) Has(rank int) bool { return p[0] == rank || p[1] == rank }

// Rounds returns at most so many rounds of disjoint pairs, for the ranks whose hosts are given. No pair is in two rounds.
// Given a round more than there are ranks, every pair is in one.
func Rounds(hosts []string, most int) [][]Pair {
	first := pairsOf(blame.FirstPairs(hosts))
	rounds := [][]Pair{first}
	// The circle method has an odd number of ranks on the circle, and as many rounds. Those that there is room for are spread evenly.
	onCircle := (len(hosts) - 1) | 1
	more := min(onCircle, most-1)
	for i := range more {
		round := circleRound(len(hosts), onCircle, i*onCircle/more)
		round = slices.DeleteFunc(round, func(pair Pair) bool { return slices.Contains(first, pair) })
		if len(round) > 0 {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

// circleRound pairs the ranks on the circle whose numbers add up to sum, modulo its length.
// The one that is left over meets the last rank, if that is not on the circle.
func circleRound(ranks, onCircle, sum int) []Pair {
	var round []Pair
	for rank := range onCircle {
		partner := (sum + onCircle - rank) % onCircle
		if partner == rank {
			partner = onCircle
		}
		if rank < partner && partner < ranks {
			round = append(round, Pair{rank, partner})
		}
	}
	return round
}

// pairsOf returns nil unless every group has two ranks.
func pairsOf(groups [][]int) []Pair {
	var pairs []Pair
	for _, group := range groups {
		if len(group) != 2 {
			return nil
		}
		pairs = append(pairs, Pair(group))
	}
	return pairs
}
