// Package blame finds the rank, host or link behind a failure, by trying disjoint groups of ranks side by side.
// Where the evidence singles out none, it accuses none.
//
// A search (search.go) keeps what each pair did. After every round it is judged (judge.go), and the judgement
// chooses the next round's pairs (pairing.go). If no pair fails, the job is halved instead (bisect.go), and if none passes,
// each rank is tried alone (alone.go). The search is repeated on what is left of the job, until that passes (all.go).
package blame

import (
	"fmt"

	"github.com/allcheck/allcheck/internal/report"
)

// Probe runs one round: the check on each of the groups, which are disjoint and sorted.
// It returns whether each group passed, or nil to call the search off.
type Probe func(groups [][]int) (passed []bool)

// Result is what a search found.
type Result struct {
	// Suspects lack only their GPUs.
	Suspects []report.Suspect
	// Unblamed says why there is no suspect.
	Unblamed string
	// Rounds is how often the probe was called.
	Rounds int
}

const (
	// minRanks is the smallest job in which one rank can be told from the others.
	minRanks = 3
	// usualRounds are enough to find one bad rank or host in a job of promisedHosts or more, unless there is noise.
	usualRounds   = 3
	promisedHosts = 4
	// maxPairRounds bounds the rounds that noise and further faults may add.
	maxPairRounds = 12
	// smallJob is the most ranks of which every pair is tried before a fault is called common to all. Few may be good.
	smallJob = 8
)

var tooFewRanks = fmt.Sprintf("it takes %d ranks or more to tell which is at fault", minRanks)

// isolate returns the suspects that one search finds, or a reason. Groups larger than pairs are tried only if pairs find nothing.
// It cannot catch a fault that is too rare to tell from noise, or that needs three ranks to show.
func (s *search) isolate() (suspects []report.Suspect, unblamed string) {
	s.try(FirstPairs(s.hostNames))
	suspects, unblamed = s.byPairs()
	if len(suspects) == 0 && unblamed == "" {
		suspects, unblamed = s.byHalves()
	}
	if s.calledOff && len(suspects) == 0 {
		unblamed = "the search was cut short"
	}
	return suspects, unblamed
}

// byPairs tries rounds of pairs until more would add nothing.
// It returns neither suspects nor a reason if pairs are not enough to bring the failure out.
func (s *search) byPairs() (suspects []report.Suspect, unblamed string) {
	j := s.judge()
	for !j.isConclusive() && s.rounds < maxPairRounds && !s.calledOff {
		s.try(j.nextPairs())
		j = s.judge()
	}
	suspects = j.suspects()
	switch {
	case len(suspects) > 0:
		return suspects, ""
	case s.nothingPassed():
		return nil, "every pair of ranks that was tried fails, so the fault is common to all, as a bug in the library would be"
	case s.isPartitioned():
		return nil, "every pair across hosts fails and pairs within a host pass: the fault is in the network, or in how the library uses it"
	case len(j.candidates) > 0 || len(j.doubted) > 0 || len(j.badPairs) > 0:
		return nil, fmt.Sprintf("failures came and went over %d rounds, and none stood out from the noise", s.rounds)
	default:
		return nil, ""
	}
}
