package blame

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// roundsAlone is how often a rank must fail by itself, while another passes as often.
const roundsAlone = 4

// byRanksAlone is for a job in which no two ranks pass together, as when only one is good.
// It accuses the ranks that fail every time by themselves, provided that some other never does.
func (s *search) byRanksAlone() []report.Suspect {
	groups := make([][]int, s.size())
	for rank := range groups {
		groups[rank] = []int{rank}
	}
	failures := make([]int, s.size())
	for round := 1; round <= roundsAlone; round++ {
		for _, group := range s.runRound(groups) {
			failures[group[0]]++
		}
		if s.calledOff || !slices.Contains(failures, 0) || !slices.Contains(failures, round) {
			return nil
		}
	}

	alwaysFails := func(rank int) bool { return failures[rank] == roundsAlone }
	good := s.jobRanks[slices.Index(failures, 0)]
	accuse := func(kind report.SuspectKind, rank int) report.Suspect {
		evidence := fmt.Sprintf("rank %d failed by itself in all of %d tries, and rank %d in none", s.jobRanks[rank], roundsAlone, good)
		return report.Suspect{Kind: kind, Rank: s.jobRanks[rank], Host: s.hostNames[rank], Evidence: []string{evidence}}
	}
	var suspects []report.Suspect
	for _, ranks := range s.ranksOn {
		if all(ranks, alwaysFails) {
			suspects = append(suspects, accuse(report.BadHost, ranks[0]))
			continue
		}
		for _, rank := range ranks {
			if alwaysFails(rank) {
				suspects = append(suspects, accuse(report.BadRank, rank))
			}
		}
	}
	return suspects
}
