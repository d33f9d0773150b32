package blame

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// byHalves looks for two ranks that make any group fail which holds them both.
// It returns their link, or why there is no suspect.
func (s *search) byHalves() (suspects []report.Suspect, unblamed string) {
	group := s.smallestFailingGroup()
	switch {
	case len(group) == s.size():
		return nil, "the failure did not repeat on any smaller group of ranks"
	case len(group) > 2:
		return nil, fmt.Sprintf("a group of %d ranks failed, but no part of it did", len(group))
	}
	ranks := pairOf(group[0], group[1])
	if !s.confirmLink(ranks) {
		return nil, "the failure did not repeat each time on the same ranks"
	}
	return []report.Suspect{s.linkSuspect(ranks)}, ""
}

// smallestFailingGroup narrows the job down, to two ranks at best. If no part of it fails, it returns the whole job.
func (s *search) smallestFailingGroup() []int {
	group := slices.Concat(s.ranksOn...)
	for len(group) > 2 {
		left, right := halves(group)
		failed := s.try([][]int{left, right})
		if len(failed) == 0 {
			// Each half passes, so the two ranks are one in each.
			return s.narrow(crossing{left: left, right: right}).ranks()
		}
		group = failed[0]
	}
	return group
}

func halves(ranks []int) (first, second []int) {
	middle := (len(ranks) + 1) / 2
	return ranks[:middle], ranks[middle:]
}

// crossing is a group made of two sides, neither of which fails by itself.
type crossing struct{ left, right []int }

func (c crossing) ranks() []int { return slices.Concat(c.left, c.right) }

func (c crossing) lacksASide() bool { return len(c.left) == 0 || len(c.right) == 0 }

// narrow halves both sides of a failing crossing for as long as some halves of them fail together.
func (s *search) narrow(failing crossing) crossing {
	for len(failing.ranks()) > 2 {
		smaller, found := s.failingQuarters(failing)
		if !found {
			break
		}
		failing = smaller
	}
	return failing
}

// failingQuarters tries each half of the left side with each half of the right, in two rounds.
func (s *search) failingQuarters(whole crossing) (failing crossing, found bool) {
	left0, left1 := halves(whole.left)
	right0, right1 := halves(whole.right)
	rounds := [][]crossing{
		{{left: left0, right: right0}, {left: left1, right: right1}},
		{{left: left0, right: right1}, {left: left1, right: right0}},
	}
	for _, round := range rounds {
		round = slices.DeleteFunc(round, crossing.lacksASide)
		var groups [][]int
		for _, part := range round {
			groups = append(groups, part.ranks())
		}
		failed := s.try(groups)
		if len(failed) == 0 {
			continue
		}
		for _, part := range round {
			if slices.Contains(failed[0], part.left[0]) {
				return part, true
			}
		}
	}
	return crossing{}, false
}

// confirmLink repeats a pair, beside others, until it passes or has failed too often for noise.
func (s *search) confirmLink(ranks pair) bool {
	for range maxPairRounds {
		eachPassesWithOthers := s.hasPassed(ranks[0]) && s.hasPassed(ranks[1])
		if s.calledOff || s.pairs[ranks].passes > 0 || !eachPassesWithOthers {
			return false
		}
		j := s.judge()
		if j.isProvenLink(ranks) {
			return true
		}
		j.badPairs = []pair{ranks}
		s.try(j.nextPairs())
	}
	return false
}
