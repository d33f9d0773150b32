// Package blame finds the rank, host or link behind a failure, by trying disjoint groups of ranks side by side.
// Where the evidence singles out none, it accuses none.
package blame

import (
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
	// usualRounds settle one bad rank or host in a job of promisedHosts or more, unless there is noise.
	usualRounds, promisedHosts = 3, 4
	// maxPairRounds bounds the rounds that noise and further faults may add.
	maxPairRounds = 12
)

// Isolate looks for the cause of a failure in a job whose rank i is on hosts[i].
// Its first round tries the pairs in first, or those of [FirstPairs] if that is nil.
// Groups larger than pairs are tried only if pairs find nothing.
func Isolate(hosts []string, first [][]int, probe Probe) Result {
	if len(hosts) < 3 {
		return Result{Unblamed: "it takes 3 ranks or more to tell which is at fault"}
	}
	if first == nil {
		first = FirstPairs(hosts)
	}
	s := newSearch(hosts, probe)
	s.try(first)
	suspects, why := s.byPairs()
	if len(suspects) == 0 && why == "" {
		suspects, why = s.byHalves()
	}
	if s.calledOff && len(suspects) == 0 {
		why = "the search was cut short"
	}
	slices.SortStableFunc(suspects, func(a, b report.Suspect) int { return a.Rank - b.Rank })
	return Result{Suspects: suspects, Unblamed: why, Rounds: s.rounds}
}

// byPairs returns neither suspects nor a reason if pairs are not enough to bring the failure out.
func (s *search) byPairs() ([]report.Suspect, string) {
	j := s.judge()
	for !j.isSettled() && s.rounds < maxPairRounds && !s.calledOff {
		s.try(s.nextPairs(j))
		j = s.judge()
	}
	suspects := j.suspects()
	switch {
	case len(suspects) > 0:
		return suspects, ""
	case !s.anyPassed(within) && !s.anyPassed(across):
		return nil, "every pair of ranks that was tried fails, so the fault is common to all, as a bug in the library would be"
	case s.isSplit():
		return nil, "every pair across hosts fails and pairs within a host pass: the fault is in the network, or in how the library uses it"
	case len(j.accused) > 0 || len(j.doubted) > 0 || len(j.links) > 0:
		return nil, fmt.Sprintf("failures came and went over %d rounds, and none stood out from the noise", s.rounds)
	default:
		return nil, ""
	}
}
