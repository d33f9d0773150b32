package blame

import (
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
)

// scope says whether a pair is on one host. A pass within a host says nothing of its network.
type scope int

const (
	withinHost scope = iota
	acrossHosts
)

// pair is two ranks, the lower first.
type pair [2]int

func pairOf(a, b int) pair { return pair{min(a, b), max(a, b)} }

// route is two hosts, by their places in [search.ranksOn], the lower first. That of a pair within a host has the host twice.
type route [2]int

// failedTry is a round in which a rank failed with a partner.
type failedTry struct{ round, rank, partner int }

// pairHistory is what became of the tries of one pair.
type pairHistory struct {
	failedRounds []int
	passes       int
}

// search is a part of the job, and all that its pairs have done so far. It numbers its own ranks from 0.
type search struct {
	probe Probe
	// rounds counts the calls of probe, and calledOff is set once one has given no result.
	rounds    int
	calledOff bool

	jobRanks  []int    // by rank: its number in the whole job, by which probes and suspects know it
	hostNames []string // by rank
	hostOf    []int    // by rank: its host's place in ranksOn
	ranksOn   [][]int  // by host

	pairs    map[pair]pairHistory
	failures [][]failedTry // by rank
	passed   [][2]bool     // by rank and scope
	// routeWorks has the routes that were tried, and whether any pair passed on each.
	routeWorks map[route]bool
}

func newSearch(jobHosts []string, jobRanks []int, probe Probe) *search {
	size := len(jobRanks)
	hostNames := make([]string, size)
	for rank, inJob := range jobRanks {
		hostNames[rank] = jobHosts[inJob]
	}
	s := &search{
		probe:      probe,
		jobRanks:   jobRanks,
		hostNames:  hostNames,
		hostOf:     make([]int, size),
		ranksOn:    ranksByHost(hostNames),
		pairs:      map[pair]pairHistory{},
		failures:   make([][]failedTry, size),
		passed:     make([][2]bool, size),
		routeWorks: map[route]bool{},
	}
	for host, ranks := range s.ranksOn {
		for _, rank := range ranks {
			s.hostOf[rank] = host
		}
	}
	return s
}

// ranksByHost lists the ranks of each host, with the hosts in the order of their lowest ranks.
func ranksByHost(hostNames []string) [][]int {
	ranks := make([]int, len(hostNames))
	for rank := range ranks {
		ranks[rank] = rank
	}
	return partition.By(ranks, func(rank int) string { return hostNames[rank] })
}

// try runs a round, and returns the groups that failed. It leaves out groups of fewer than two,
// and does nothing once the search is called off.
func (s *search) try(candidates [][]int) (failed [][]int) {
	groups := make([][]int, 0, len(candidates))
	for _, group := range candidates {
		if len(group) > 1 {
			group = slices.Clone(group)
			slices.Sort(group)
			groups = append(groups, group)
		}
	}
	return s.runRound(groups)
}

// runRound is [search.try] for groups that are sorted, and of any size.
func (s *search) runRound(groups [][]int) (failed [][]int) {
	if s.calledOff || len(groups) == 0 {
		return nil
	}
	inJob := make([][]int, len(groups))
	for i, group := range groups {
		for _, rank := range group {
			inJob[i] = append(inJob[i], s.jobRanks[rank])
		}
	}
	s.rounds++
	passed := s.probe(inJob)
	if len(passed) != len(groups) {
		s.calledOff = true
		return nil
	}
	for i, group := range groups {
		if len(group) == 2 {
			s.recordPair(group[0], group[1], passed[i])
		}
		if !passed[i] {
			failed = append(failed, group)
		}
	}
	return failed
}

func (s *search) recordPair(a, b int, passed bool) {
	history := s.pairs[pairOf(a, b)]
	if passed {
		history.passes++
		s.passed[a][s.scopeOf(a, b)] = true
		s.passed[b][s.scopeOf(a, b)] = true
	} else {
		history.failedRounds = append(history.failedRounds, s.rounds)
		s.failures[a] = append(s.failures[a], failedTry{round: s.rounds, rank: a, partner: b})
		s.failures[b] = append(s.failures[b], failedTry{round: s.rounds, rank: b, partner: a})
	}
	s.pairs[pairOf(a, b)] = history

	between := s.routeOf(a, b)
	s.routeWorks[between] = s.routeWorks[between] || passed
}

func (s *search) size() int { return len(s.hostNames) }

func (s *search) hasSeveralHosts() bool { return len(s.ranksOn) > 1 }

// hostRanks returns all the ranks of the rank's host.
func (s *search) hostRanks(rank int) []int { return s.ranksOn[s.hostOf[rank]] }

func (s *search) scopeOf(a, b int) scope {
	if s.hostOf[a] == s.hostOf[b] {
		return withinHost
	}
	return acrossHosts
}

func (s *search) routeOf(a, b int) route { return route(pairOf(s.hostOf[a], s.hostOf[b])) }

func (s *search) wereTried(a, b int) bool {
	_, tried := s.pairs[pairOf(a, b)]
	return tried
}

func (s *search) hasUntriedPairs() bool { return len(s.pairs) < s.size()*(s.size()-1)/2 }

func (s *search) hasPassed(rank int) bool {
	return s.passed[rank][withinHost] || s.passed[rank][acrossHosts]
}

func (s *search) hasPassedAcross(rank int) bool { return s.passed[rank][acrossHosts] }

func (s *search) hasFailedAcross(rank int) bool {
	return slices.ContainsFunc(s.failures[rank], func(f failedTry) bool { return s.scopeOf(rank, f.partner) == acrossHosts })
}

// isCleared reports whether a pass of the rank's shows that it alone did not cause its failure with the partner.
func (s *search) isCleared(rank, partner int) bool {
	return s.passed[rank][acrossHosts] || s.passed[rank][withinHost] && s.scopeOf(rank, partner) == withinHost
}

// isUntried holds for a rank that was in no pair, and for all those of a host that has met no other.
func (s *search) isUntried(rank int) bool {
	if !s.hasPassed(rank) && len(s.failures[rank]) == 0 {
		return true
	}
	hasMetAnotherHost := func(other int) bool { return s.hasPassedAcross(other) || s.hasFailedAcross(other) }
	return s.hasSeveralHosts() && !slices.ContainsFunc(s.hostRanks(rank), hasMetAnotherHost)
}

func (s *search) anyPassed(in scope) bool {
	return slices.ContainsFunc(s.passed, func(passed [2]bool) bool { return passed[in] })
}

func (s *search) nothingPassed() bool { return !s.anyPassed(withinHost) && !s.anyPassed(acrossHosts) }

// isPartitioned reports whether there are several hosts, and nothing has passed between any two.
func (s *search) isPartitioned() bool { return s.hasSeveralHosts() && !s.anyPassed(acrossHosts) }
