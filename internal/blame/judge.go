package blame

import (
	"cmp"
	"math"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

const (
	// falseAlarms is how many good ranks a search may expect to accuse, at the rate of noise that it has seen.
	falseAlarms = 1e-6
	// linkFailures is how often a pair must fail to be a bad link. No limit on rounds holds it down.
	linkFailures = 4
)

// candidate is a rank, or all the ranks of a host, that the failures single out.
// It becomes a suspect once it has failed in too many rounds for noise.
type candidate struct {
	kind     report.SuspectKind
	ranks    []int
	failures []failedTry
}

// judgement is what the pairs so far amount to.
type judgement struct {
	*search
	candidates  []candidate
	isCandidate []bool // by rank
	// doubted are the other ranks that have a failure which nothing explains, or were never tried. They are sorted.
	doubted []int
	// badPairs failed in the first round or twice, and never passed, though both ranks pass with others.
	badPairs []pair
	// neededRounds is the number of rounds in which a candidate must fail, for noise not to explain it.
	neededRounds int
}

// judge weighs all the rounds so far. Each step rests on those before it.
func (s *search) judge() *judgement {
	j := &judgement{search: s, isCandidate: make([]bool, s.size())}
	for _, ranks := range s.ranksOn {
		j.candidates = append(j.candidates, s.candidatesOn(ranks)...)
	}
	for _, c := range j.candidates {
		for _, rank := range c.ranks {
			j.isCandidate[rank] = true
		}
	}
	j.doubted = j.findDoubted()
	j.badPairs = j.findBadPairs()
	j.neededRounds = j.roundsToRuleOutNoise()
	return j
}

// candidatesOn takes the ranks of one host, and returns the whole host, or those of its ranks that the evidence singles out.
func (s *search) candidatesOn(ranks []int) []candidate {
	var badRanks []candidate
	host := candidate{kind: report.BadHost, ranks: ranks}
	failingRanks := 0
	for _, rank := range ranks {
		failures := s.failures[rank]
		if len(failures) == 0 {
			continue
		}
		failingRanks++
		host.failures = append(host.failures, failures...)
		isCleared := slices.ContainsFunc(failures, func(f failedTry) bool { return s.isCleared(rank, f.partner) })
		if !isCleared && s.singlesOut(failures) {
			badRanks = append(badRanks, candidate{kind: report.BadRank, ranks: []int{rank}, failures: failures})
		}
	}
	if !s.hasSeveralHosts() {
		return badRanks
	}
	// A large host may outnumber the good partners that there are, so two of its ranks can speak for it.
	isCutOff := failingRanks >= min(2, len(ranks)) && !slices.ContainsFunc(ranks, s.hasPassedAcross)
	if len(badRanks) == len(ranks) || isCutOff && s.singlesOut(host.failures) {
		return []candidate{host}
	}
	return badRanks
}

// singlesOut reports whether failures, of which there must be some, are with two partners or more,
// of which one is known to be good, and cannot all be put down to the route to one other host.
func (s *search) singlesOut(failures []failedTry) bool {
	first := failures[0]
	failsWithinHost := slices.ContainsFunc(failures, func(f failedTry) bool {
		return s.scopeOf(f.rank, f.partner) == withinHost
	})
	hasSecondPartner := slices.ContainsFunc(failures, func(f failedTry) bool {
		return f.partner != first.partner && f.partner != first.rank
	})
	hasGoodPartner := slices.ContainsFunc(failures, func(f failedTry) bool {
		return s.isCleared(f.partner, f.rank) || failsWithinHost && s.hasPassed(f.partner)
	})
	exceedsOneBadRoute := failsWithinHost || slices.ContainsFunc(failures, func(f failedTry) bool {
		between := s.routeOf(f.rank, f.partner)
		return s.routeWorks[between] || between != s.routeOf(first.rank, first.partner)
	})
	return hasSecondPartner && hasGoodPartner && exceedsOneBadRoute
}

func (j *judgement) findDoubted() []int {
	isUnexplained := func(f failedTry) bool { return !j.isCandidate[f.partner] && !j.isCleared(f.rank, f.partner) }
	var doubted []int
	for rank, failures := range j.failures {
		if j.isCandidate[rank] {
			continue
		}
		if slices.ContainsFunc(failures, isUnexplained) || j.isUntried(rank) {
			doubted = append(doubted, rank)
		}
	}
	return doubted
}

func (j *judgement) findBadPairs() []pair {
	var bad []pair
	for ranks, history := range j.pairs {
		if history.passes > 0 || !j.areBothGood(ranks) {
			continue
		}
		if history.failedRounds[0] == 1 || len(history.failedRounds) > 1 {
			bad = append(bad, ranks)
		}
	}
	slices.SortFunc(bad, func(a, b pair) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	return bad
}

// areBothGood reports whether neither rank alone could make the pair fail.
func (j *judgement) areBothGood(ranks pair) bool {
	a, b := ranks[0], ranks[1]
	return !j.isCandidate[a] && !j.isCandidate[b] && j.isCleared(a, b) && j.isCleared(b, a)
}

func (j *judgement) roundsToRuleOutNoise() int {
	if noise := j.noise(); noise > 0 {
		// A good rank fails n rounds with the chance noise^n, and every rank of the job has that chance.
		rounds := math.Log(falseAlarms/float64(j.size())) / math.Log(noise)
		return max(usualRounds+1, int(math.Ceil(rounds)))
	}
	if len(j.ranksOn) >= promisedHosts {
		// The usual number is promised, and a rank that sat out the first round has one fewer left.
		return usualRounds - 1
	}
	return usualRounds
}

// noise estimates how often a good pair fails. It is 0 if every failure has an explanation.
func (j *judgement) noise() float64 {
	isBadPair := map[pair]bool{}
	isBadRoute := map[route]bool{}
	for _, ranks := range j.badPairs {
		between := j.routeOf(ranks[0], ranks[1])
		isBadPair[ranks] = true
		isBadRoute[between] = !j.routeWorks[between]
	}
	var failed, passed int
	for ranks, history := range j.pairs {
		if j.areBothGood(ranks) && !isBadPair[ranks] && !isBadRoute[j.routeOf(ranks[0], ranks[1])] {
			failed += len(history.failedRounds)
			passed += history.passes
		}
	}
	if failed == 0 {
		return 0
	}
	// Laplace's rule of succession, which keeps the estimate below 1.
	return float64(failed+1) / float64(failed+passed+2)
}

// isProven reports whether the candidate has failed in too many rounds for noise, and with too many partners for one bad link.
func (j *judgement) isProven(c candidate) bool {
	rounds := map[int]bool{}
	goodPartners := map[int]bool{}
	for _, f := range c.failures {
		rounds[f.round] = true
		if j.hasPassed(f.partner) && !j.isCandidate[f.partner] {
			goodPartners[f.partner] = true
		}
	}
	if len(goodPartners) < 2 {
		return false
	}
	// Two failures are little against a rank that has passed within its host.
	if len(rounds) <= 2 && c.kind == report.BadRank && j.hasPassed(c.ranks[0]) {
		return false
	}
	return len(rounds) >= j.neededRounds
}

// isProvenLink reports whether the pair has never passed, and has failed too often for noise.
func (j *judgement) isProvenLink(ranks pair) bool {
	history := j.pairs[ranks]
	return history.passes == 0 && len(history.failedRounds) >= max(linkFailures, j.neededRounds)
}

// isConclusive reports whether more pairs would add nothing.
func (j *judgement) isConclusive() bool {
	hasCandidates := len(j.candidates) > 0
	switch {
	case j.nothingPassed():
		return j.rounds >= usualRounds && (j.size() > smallJob || !j.hasUntriedPairs())
	case !hasCandidates && j.isPartitioned():
		return j.rounds > usualRounds
	case len(j.doubted) > 0, hasCandidates && j.rounds < usualRounds:
		return false
	default:
		return all(j.candidates, j.isProven) && all(j.badPairs, j.isProvenLink)
	}
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
