package blame

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// byHalves looks for two ranks that make any group fail which holds them both.
func (s *search) byHalves() ([]report.Suspect, string) {
	group := slices.Concat(s.hosts...)
	var left, right []int
	for len(group) > 2 {
		left, right = halves(group)
		failed := s.try([][]int{left, right})
		if len(failed) == 0 {
			break
		}
		group = failed[0]
	}
	// Each half of the group passes, so the two ranks are one in each.
	for len(group) > 2 {
		var found bool
		if left, right, found = s.failingCrossing(left, right); !found {
			break
		}
		group = slices.Concat(left, right)
	}
	if len(group) == len(s.names) {
		return nil, "the failure did not repeat on any smaller group of ranks"
	}
	if len(group) > 2 {
		return nil, fmt.Sprintf("a group of %d ranks failed, but no part of it did", len(group))
	}
	if p := pairOf(group[0], group[1]); s.confirm(p) {
		return []report.Suspect{s.link(p)}, ""
	}
	return nil, "the failure did not repeat each time on the same ranks"
}

func halves(ranks []int) (first, second []int) {
	middle := (len(ranks) + 1) / 2
	return ranks[:middle], ranks[middle:]
}

// failingCrossing tries each half of left with each half of right, in two rounds.
func (s *search) failingCrossing(left, right []int) (l, r []int, found bool) {
	l0, l1 := halves(left)
	r0, r1 := halves(right)
	for _, round := range [][2][2][]int{{{l0, r0}, {l1, r1}}, {{l0, r1}, {l1, r0}}} {
		var groups [][]int
		for _, sides := range round {
			if len(sides[0]) > 0 && len(sides[1]) > 0 {
				groups = append(groups, slices.Concat(sides[0], sides[1]))
			}
		}
		failed := s.try(groups)
		for _, sides := range round {
			if len(failed) > 0 && len(sides[0]) > 0 && slices.Contains(failed[0], sides[0][0]) {
				return sides[0], sides[1], true
			}
		}
	}
	return nil, nil, false
}

// confirm repeats a pair, beside others, until it passes or has failed too often for noise.
func (s *search) confirm(p pair) bool {
	for range maxPairRounds {
		j := s.judge()
		if s.calledOff || s.pairs[p].passes > 0 || !s.hasPassed(p[0]) || !s.hasPassed(p[1]) {
			return false
		}
		if j.isProvenLink(p) {
			return true
		}
		j.links = []pair{p}
		s.try(s.nextPairs(j))
	}
	return false
}
