// Package blame finds the rank, host or link behind a failure, by trying disjoint groups of ranks side by side.
// Where the evidence singles out none, it accuses none.
//
// A search (search.go) keeps what each pair did. After every round it is judged (judge.go), and the judgement
// chooses the next round's pairs (pairing.go). If no pair fails, the job is halved instead (bisect.go).
package blame

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// Probe runs one round: the check on each of the groups, which are disjoint, sorted, and of two ranks or more.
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
)

// Isolate looks for the cause of a failure in a job whose rank i is on hosts[i]. It returns suspects, by rank, or a reason.
// Its first round tries the pairs in first, or those of [FirstPairs] if that is nil. Groups larger than pairs are tried
// only if pairs find nothing. It cannot catch a fault that is too rare to tell from noise, or that needs three ranks to show.
func Isolate(hosts []string, first [][]int, probe Probe) Result {
	if len(hosts) < minRanks {
		return Result{Unblamed: fmt.Sprintf("it takes %d ranks or more to tell which is at fault", minRanks)}
	}
	if first == nil {
		first = FirstPairs(hosts)
	}
	s := newSearch(hosts, probe)
	s.try(first)
	suspects, unblamed := s.byPairs()
	if len(suspects) == 0 && unblamed == "" {
		suspects, unblamed = s.byHalves()
	}
	if s.calledOff && len(suspects) == 0 {
		unblamed = "the search was cut short"
	}
	slices.SortStableFunc(suspects, func(a, b report.Suspect) int { return cmp.Compare(a.Rank, b.Rank) })
	return Result{Suspects: suspects, Unblamed: unblamed, Rounds: s.rounds}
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
