package burn

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allcheck/allcheck/internal/ranklist"
)

// sighting is a flaw, and the rank of the world that had it.
type sighting struct {
	Flaw
	rank int
}

// addWrong counts the results of a round, and adds what its wrong ones say of their cause to the evidence.
func (b *Burn) addWrong(round Round, results []Result) {
	for i, part := range round.Parts {
		flawed := map[Group]bool{}
		for rank, result := range results {
			own := result.Parts[i]
			b.results += int64(own.Results)
			b.wrongResults += int64(own.Wrong)
			b.gpus[rank].Wrong += int64(own.Wrong)
			if own.Wrong > 0 {
				flawed[b.shape.GroupOf(part.Layout, rank)] = true
			}
		}
		for _, group := range slices.SortedFunc(maps.Keys(flawed), func(a, b Group) int { return a.First - b.First }) {
			for _, seen := range wrongCalls(group, results, i) {
				b.wrong.add(candidates(group, seen), b.describeWrong(group, seen))
			}
		}
	}
}

// wrongCalls returns, for each wrong call of a group in one part, the flaws of all its members.
// It stops where a member has left any out, since that member would seem to have been right.
func wrongCalls(group Group, results []Result, part int) [][]sighting {
	byCall := map[int][]sighting{}
	lastWhole := math.MaxInt
	for _, rank := range group.ranks() {
		own := results[rank].Parts[part]
		for _, flaw := range own.Flaws {
			byCall[flaw.Call] = append(byCall[flaw.Call], sighting{Flaw: flaw, rank: rank})
		}
		if own.Wrong > len(own.Flaws) {
			lastWhole = min(lastWhole, own.Flaws[len(own.Flaws)-1].Call)
		}
	}
	var calls [][]sighting
	for _, call := range slices.Sorted(maps.Keys(byCall)) {
		if call <= lastWhole {
			calls = append(calls, byCall[call])
		}
	}
	return calls
}

// candidates returns the ranks of which any one could have caused all that was wrong with one call of the group.
func candidates(group Group, seen []sighting) Group {
	first := seen[0]
	hasOneSource := first.From >= 0 && !slices.ContainsFunc(seen, func(s sighting) bool { return s.From != first.From })
	source := group.Rank(first.From)
	isWrongAtSource := slices.ContainsFunc(seen, func(s sighting) bool { return s.rank == source })
	// A right copy on a third rank shows that the data was right when it left its source.
	hasWitness := first.IsShared && (first.Reduces || group.Size > 2)
	switch {
	case hasOneSource && (isWrongAtSource || first.Reduces):
		return only(source)
	case len(seen) == 1 && hasWitness:
		return only(first.rank)
	case len(seen) == 1 && hasOneSource:
		return pairOf(source, first.rank)
	default:
		return group
	}
}

func (b *Burn) describeWrong(group Group, seen []sighting) string {
	var ranks []int
	for _, s := range seen {
		ranks = append(ranks, s.rank)
	}
	where := ranklist.Format(ranks...)
	if group.Size < b.shape.Ranks {
		where += fmt.Sprintf(", in a communicator of %s (numbered from 0 in what follows)", ranklist.Format(group.ranks()...))
	}
	text := fmt.Sprintf("%s, wrong on %s: %s", b.when(), where, seen[0].Text)
	if seen[0].From < 0 {
		return text
	}
	source := group.Rank(seen[0].From)
	if candidates(group, seen).has(source) && (len(seen) > 1 || source != seen[0].rank) {
		text += fmt.Sprintf(". The wrong data came from rank %d", source)
	}
	return text
}
