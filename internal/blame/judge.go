package blame

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

const (
	// falseAlarms is how many innocents a search may expect to accuse, at the rate of noise that it has seen.
	falseAlarms = 1e-6
	// linkFailures is how often a pair must fail to be a bad link. No limit on rounds holds it down.
	linkFailures = 4
	maxEvidence  = 6
)

// party is a rank, or all the ranks of a host.
type party struct {
	kind     report.SuspectKind
	ranks    []int
	failures []failure
}

// judgement is what the pairs so far amount to.
type judgement struct {
	*search
	accused   []party
	isAccused []bool // by rank
	// doubted are the ranks that have a failure which nothing explains, or were never tried.
	doubted []int
	// links are the pairs that failed in the first round or twice, and never passed, though both ranks pass with others.
	links []pair
	// needed is the number of rounds in which a party must fail, for noise not to explain it.
	needed int
}

func (s *search) judge() *judgement {
	j := &judgement{search: s, isAccused: make([]bool, len(s.names))}
	for _, ranks := range s.hosts {
		j.accused = append(j.accused, s.guiltyOn(ranks)...)
	}
	for _, p := range j.accused {
		for _, rank := range p.ranks {
			j.isAccused[rank] = true
		}
	}
	for rank, failures := range s.failures {
		unexplained := func(f failure) bool { return !j.isAccused[f.partner] && !s.isCleared(rank, f.partner) }
		if !j.isAccused[rank] && (slices.ContainsFunc(failures, unexplained) || j.isUntried(rank)) {
			j.doubted = append(j.doubted, rank)
		}
	}
	for p, r := range s.pairs {
		if r.passes == 0 && (r.failedIn[0] == 1 || len(r.failedIn) > 1) && j.areInnocent(p) {
			j.links = append(j.links, p)
		}
	}
	slices.SortFunc(j.links, func(a, b pair) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) })
	// A rank that sat out the first round has only two left, where the usual number is promised.
	if j.needed = usualRounds; len(s.hosts) >= promisedHosts {
		j.needed--
	}
	if noise := j.noise(); noise > 0 {
		j.needed = max(usualRounds+1, int(math.Ceil(math.Log(falseAlarms/float64(len(s.names)))/math.Log(noise))))
	}
	return j
}

func (j *judgement) areInnocent(p pair) bool {
	return !j.isAccused[p[0]] && !j.isAccused[p[1]] && j.isCleared(p[0], p[1]) && j.isCleared(p[1], p[0])
}

// noise estimates how often a good pair fails. It is 0 if every failure has an explanation.
func (j *judgement) noise() float64 {
	isLink, isCut := map[pair]bool{}, map[pair]bool{}
	for _, p := range j.links {
		isLink[p], isCut[j.route(p[0], p[1])] = true, !j.routes[j.route(p[0], p[1])]
	}
	failed, tried := 0, 0
	for p, r := range j.pairs {
		if j.areInnocent(p) && !isLink[p] && !isCut[j.route(p[0], p[1])] {
			failed, tried = failed+len(r.failedIn), tried+len(r.failedIn)+r.passes
		}
	}
	if failed == 0 {
		return 0
	}
	return float64(failed+1) / float64(tried+2)
}

// isUntried holds for a rank that was in no pair, and for all those of a host that has met no other.
func (s *search) isUntried(rank int) bool {
	hasMet := func(r int) bool { return s.crosses(r) || s.failsAcross(r) }
	return !s.hasPassed(rank) && len(s.failures[rank]) == 0 || len(s.hosts) > 1 && !slices.ContainsFunc(s.hosts[s.hostOf[rank]], hasMet)
}

// guiltyOn returns the whole host, or those of its ranks that the evidence singles out.
func (s *search) guiltyOn(ranks []int) []party {
	var guilty []party
	host, failing := party{kind: report.BadHost, ranks: ranks}, 0
	for _, rank := range ranks {
		failures := s.failures[rank]
		if len(failures) == 0 {
			continue
		}
		host.failures, failing = append(host.failures, failures...), failing+1
		if !slices.ContainsFunc(failures, func(f failure) bool { return s.isCleared(rank, f.partner) }) && s.singlesOut(failures) {
			guilty = append(guilty, party{report.BadRank, []int{rank}, failures})
		}
	}
	// A large host may outnumber the good partners that there are, so two of its ranks can speak for it.
	isWhole := len(guilty) == len(ranks) || failing >= min(2, len(ranks)) && !slices.ContainsFunc(ranks, s.crosses) && s.singlesOut(host.failures)
	if isWhole && len(s.hosts) > 1 {
		return []party{host}
	}
	return guilty
}

// singlesOut reports whether failures are with two partners or more, of which one is known to be good,
// and cannot all be put down to the route to one other host.
func (s *search) singlesOut(failures []failure) bool {
	first := failures[0]
	var twoPartners, witness, beyondRoute bool
	failsWithin := slices.ContainsFunc(failures, func(f failure) bool { return s.scope(f.rank, f.partner) == within })
	for _, f := range failures {
		route := s.route(f.rank, f.partner)
		twoPartners = twoPartners || f.partner != first.partner && f.partner != first.rank
		witness = witness || s.isCleared(f.partner, f.rank) || failsWithin && s.hasPassed(f.partner)
		beyondRoute = beyondRoute || failsWithin || s.routes[route] || route != s.route(first.rank, first.partner)
	}
	return twoPartners && witness && beyondRoute
}

func (j *judgement) isProven(p party) bool {
	rounds := map[int]bool{}
	for _, f := range p.failures {
		rounds[f.round] = true
	}
	// Two failures are little against a rank that has passed within its host.
	return len(rounds) >= j.needed && (len(rounds) > 2 || p.kind == report.BadHost || !j.hasPassed(p.ranks[0]))
}

func (j *judgement) isProvenLink(p pair) bool {
	r := j.pairs[p]
	return r.passes == 0 && len(r.failedIn) >= max(linkFailures, j.needed)
}

// isSettled reports whether more pairs would add nothing.
func (j *judgement) isSettled() bool {
	if !j.anyPassed(within) && !j.anyPassed(across) {
		return j.rounds >= usualRounds
	}
	if len(j.accused) == 0 && j.isSplit() {
		return j.rounds > usualRounds
	}
	return len(j.doubted) == 0 && (len(j.accused) == 0 || j.rounds >= usualRounds) &&
		!slices.ContainsFunc(j.accused, func(p party) bool { return !j.isProven(p) }) &&
		!slices.ContainsFunc(j.links, func(p pair) bool { return !j.isProvenLink(p) })
}

func (j *judgement) suspects() []report.Suspect {
	var suspects []report.Suspect
	for _, p := range j.accused {
		if j.isProven(p) && j.rounds >= usualRounds && !j.calledOff {
			suspects = append(suspects, report.Suspect{Kind: p.kind, Rank: p.ranks[0], Host: j.names[p.ranks[0]], Evidence: j.evidence(p)})
		}
	}
	// All the bad pairs between two hosts are one link.
	byRoute := map[pair]int{}
	for _, p := range j.links {
		if !j.isProvenLink(p) {
			continue
		}
		link := j.link(p)
		if i, seen := byRoute[j.route(p[0], p[1])]; seen && j.scope(p[0], p[1]) == across {
			suspects[i].Evidence = append(suspects[i].Evidence, link.Evidence...)
		} else {
			byRoute[j.route(p[0], p[1])], suspects = len(suspects), append(suspects, link)
		}
	}
	return suspects
}

// evidence has a line for each round.
func (j *judgement) evidence(p party) []string {
	byRound := map[int][]failure{}
	for _, f := range p.failures {
		if !slices.Contains(byRound[f.round], failure{f.round, f.partner, f.rank}) {
			byRound[f.round] = append(byRound[f.round], f)
		}
	}
	var lines []string
	for _, round := range slices.Sorted(maps.Keys(byRound)) {
		f := byRound[round][0]
		line := fmt.Sprintf("round %d: rank %d failed with rank %d (%s)", round, f.rank, f.partner, j.names[f.partner])
		if j.hasPassed(f.partner) && !j.isAccused[f.partner] {
			line += ", which passed with others"
		}
		if more := len(byRound[round]) - 1; more > 0 {
			line += fmt.Sprintf("; so did %d more of the host's pairs", more)
		}
		lines = append(lines, line)
	}
	if len(lines) > maxEvidence {
		lines = append(lines[:maxEvidence-1], fmt.Sprintf("and likewise in %d more rounds", len(lines)-maxEvidence+1))
	}
	return lines
}

func (s *search) link(p pair) report.Suspect {
	return report.Suspect{
		Kind: report.BadLink, Rank: p[0], Host: s.names[p[0]], Peer: &report.Peer{Rank: p[1], Host: s.names[p[1]]},
		Evidence: []string{fmt.Sprintf("ranks %d and %d failed together in all of %d tries, and each passed with others", p[0], p[1], len(s.pairs[p].failedIn))},
	}
}
