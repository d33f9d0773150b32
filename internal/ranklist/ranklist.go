// Package ranklist writes sets of ranks briefly, so that a message about 256 ranks is as short as one about 4.
package ranklist

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxRanges is how many ranges a list shows before it only counts the rest.
const maxRanges = 8

// Format returns "rank 3" or "ranks 0-2,4-7". It sorts the ranks, drops repeats, and cuts a long list.
func Format(ranks ...int) string {
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	if len(ranks) == 1 {
		return fmt.Sprintf("rank %d", ranks[0])
	}
	var ranges []string
	for first := 0; first < len(ranks); {
		if len(ranges) == maxRanges {
			return fmt.Sprintf("ranks %s and %d more", strings.Join(ranges, ","), len(ranks)-first)
		}
		last := first
		for last+1 < len(ranks) && ranks[last+1] == ranks[last]+1 {
			last++
		}
		if last == first {
			ranges = append(ranges, fmt.Sprint(ranks[first]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", ranks[first], ranks[last]))
		}
		first = last + 1
	}
	return "ranks " + strings.Join(ranges, ",")
}

// Count returns "1 rank" or "4 ranks".
func Count(n int) string {
	if n == 1 {
		return "1 rank"
	}
	return fmt.Sprintf("%d ranks", n)
}

// Group is the ranks that have one value in common.
type Group[V comparable] struct {
	Value V
	Ranks []int
}

// Fold groups ranks by value, in the order of each group's lowest rank.
func Fold[V comparable](byRank map[int]V) []Group[V] {
	var groups []Group[V]
	index := map[V]int{}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		value := byRank[rank]
		i, seen := index[value]
		if !seen {
			i = len(groups)
			index[value] = i
			groups = append(groups, Group[V]{Value: value})
		}
		groups[i].Ranks = append(groups[i].Ranks, rank)
	}
	return groups
}

// maxRows is the most lines that a table has.
const maxRows = 8

// Table returns one indented, aligned line for each group of ranks with the same text.
// Past a few lines, the remaining ranks share one.
func Table(byRank map[int]string) string {
	groups := Fold(byRank)
	if len(groups) > maxRows {
		const shown = maxRows - 1
		rest := Group[string]{Value: fmt.Sprintf("(%d more variants)", len(groups)-shown)}
		for _, group := range groups[shown:] {
			rest.Ranks = append(rest.Ranks, group.Ranks...)
		}
		groups = append(groups[:shown], rest)
	}
	width := 0
	for _, group := range groups {
		width = max(width, len(Format(group.Ranks...)))
	}
	lines := make([]string, len(groups))
	for i, group := range groups {
		lines[i] = fmt.Sprintf("  %-*s  %s", width, Format(group.Ranks...), group.Value)
	}
	return strings.Join(lines, "\n")
}
