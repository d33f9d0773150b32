package perf

import (
	"slices"

	"github.com/allcheck/allcheck/internal/blame"
)

// Pair is two ranks, or one rank twice: for a copy between a GPU and its host, or a collective of that rank alone.
type Pair [2]int

// Has reports whether the rank is at either end.
func (p Pair) Has(rank int) bool { return p[0] == rank || p[1] == rank }

func (p Pair) otherThan(rank int) int { return p[0] + p[1] - rank }

func (p Pair) sorted() Pair { return Pair{min(p[0], p[1]), max(p[0], p[1])} }

// EachAlone returns the round in which each of so many ranks is by itself.
func EachAlone(ranks int) []Pair {
	round := make([]Pair, ranks)
	for rank := range round {
		round[rank] = Pair{rank, rank}
	}
	return round
}

// disjoint returns those of the pairs that share no rank with an earlier one that it returns.
func disjoint(pairs []Pair) []Pair {
	var round []Pair
	isTaken := map[int]bool{}
	for _, pair := range pairs {
		if isTaken[pair[0]] || isTaken[pair[1]] {
			continue
		}
		round = append(round, pair)
		isTaken[pair[0]] = true
		isTaken[pair[1]] = true
	}
	return round
}

// Rounds returns at most so many rounds of disjoint pairs, for the ranks whose hosts are given. No pair is in two rounds.
// Given a round more than there are ranks, every pair is in one.
func Rounds(hosts []string, most int) [][]Pair {
	var first []Pair
	for _, ranks := range blame.FirstPairs(hosts) {
		first = append(first, Pair(ranks))
	}
	isFirst := map[Pair]bool{}
	for _, pair := range first {
		isFirst[pair] = true
	}
	rounds := [][]Pair{first}
	// The circle method has an odd number of ranks on the circle, and as many rounds. Those that there is room for are spread evenly.
	onCircle := (len(hosts) - 1) | 1
	more := min(onCircle, most-1)
	for i := range more {
		round := circleRound(len(hosts), onCircle, i*onCircle/more)
		round = slices.DeleteFunc(round, func(pair Pair) bool { return isFirst[pair] })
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
