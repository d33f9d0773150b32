package blame

import "slices"

// scope says whether a pair is on one host. A pass within a host says nothing of its network.
type scope int

const (
	within scope = iota
	across
)

// pair has the lower rank first.
type pair [2]int

func pairOf(a, b int) pair { return pair{min(a, b), max(a, b)} }

// failure is a round in which a rank failed with a partner.
type failure struct{ round, rank, partner int }

type record struct {
	failedIn []int // rounds
	passes   int
}

// search is the job, and all that its pairs have done so far.
type search struct {
	probe     Probe
	rounds    int
	calledOff bool

	names  []string // by rank
	hostOf []int    // by rank
	hosts  [][]int  // the ranks of each

	pairs    map[pair]record
	failures [][]failure // by rank
	passed   [][2]bool   // by rank and scope
	// routes has the pairs of hosts that were tried, and whether any ranks passed between them.
	routes map[pair]bool
}

func newSearch(names []string, probe Probe) *search {
	s := &search{
		probe: probe, names: names, hostOf: make([]int, len(names)), hosts: ranksByHost(names),
		pairs: map[pair]record{}, failures: make([][]failure, len(names)), passed: make([][2]bool, len(names)), routes: map[pair]bool{},
	}
	for host, ranks := range s.hosts {
		for _, rank := range ranks {
			s.hostOf[rank] = host
		}
	}
	return s
}

func ranksByHost(names []string) [][]int {
	var hosts [][]int
	index := map[string]int{}
	for rank, name := range names {
		if _, seen := index[name]; !seen {
			index[name], hosts = len(hosts), append(hosts, nil)
		}
		hosts[index[name]] = append(hosts[index[name]], rank)
	}
	return hosts
}

// try runs a round, and returns the groups that failed. It leaves out groups of fewer than two.
func (s *search) try(candidates [][]int) (failed [][]int) {
	var groups [][]int
	for _, group := range candidates {
		if len(group) > 1 {
			groups = append(groups, slices.Sorted(slices.Values(group)))
		}
	}
	if s.calledOff || len(groups) == 0 {
		return nil
	}
	s.rounds++
	passed := s.probe(groups)
	if s.calledOff = len(passed) != len(groups); s.calledOff {
		return nil
	}
	for i, group := range groups {
		if len(group) == 2 {
			s.note(group[0], group[1], passed[i])
		}
		if !passed[i] {
			failed = append(failed, group)
		}
	}
	return failed
}

func (s *search) note(a, b int, passed bool) {
	r := s.pairs[pairOf(a, b)]
	if passed {
		r.passes++
		s.passed[a][s.scope(a, b)], s.passed[b][s.scope(a, b)] = true, true
	} else {
		r.failedIn = append(r.failedIn, s.rounds)
		s.failures[a] = append(s.failures[a], failure{s.rounds, a, b})
		s.failures[b] = append(s.failures[b], failure{s.rounds, b, a})
	}
	s.pairs[pairOf(a, b)] = r
	s.routes[s.route(a, b)] = s.routes[s.route(a, b)] || passed
}

func (s *search) scope(a, b int) scope {
	if s.hostOf[a] == s.hostOf[b] {
		return within
	}
	return across
}

func (s *search) route(a, b int) pair { return pairOf(s.hostOf[a], s.hostOf[b]) }

func (s *search) wereTried(a, b int) bool {
	_, tried := s.pairs[pairOf(a, b)]
	return tried
}

func (s *search) hasPassed(rank int) bool { return s.passed[rank][within] || s.passed[rank][across] }

func (s *search) crosses(rank int) bool { return s.passed[rank][across] }

func (s *search) failsAcross(rank int) bool {
	return slices.ContainsFunc(s.failures[rank], func(f failure) bool { return s.scope(rank, f.partner) == across })
}

// isCleared reports whether a pass of the rank's shows that it alone did not cause the failure.
func (s *search) isCleared(rank, partner int) bool {
	return s.passed[rank][across] || s.passed[rank][within] && s.scope(rank, partner) == within
}

func (s *search) anyPassed(in scope) bool {
	return slices.ContainsFunc(s.passed, func(passed [2]bool) bool { return passed[in] })
}

// isSplit reports whether there are several hosts, and nothing has passed between any two.
func (s *search) isSplit() bool { return len(s.hosts) > 1 && !s.anyPassed(across) }
