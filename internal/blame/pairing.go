package blame

import (
	"cmp"
	"math"
	"slices"
)

// FirstPairs returns disjoint, sorted pairs that leave out at most one rank of a job whose rank i is on hosts[i].
// The j-th rank of host 2i meets that of host 2i+1, and what is left of a host meets its neighbour there.
func FirstPairs(hosts []string) [][]int {
	var pairs [][]int
	// pairOff pairs neighbours in the list, and returns the last rank if it has none.
	pairOff := func(ranks []int) []int {
		for len(ranks) >= 2 {
			pairs = append(pairs, []int{ranks[0], ranks[1]})
			ranks = ranks[2:]
		}
		return ranks
	}
	var unpaired []int
	for twoHosts := range slices.Chunk(ranksByHost(hosts), 2) {
		rest := twoHosts[0]
		if len(twoHosts) == 2 {
			first, second := twoHosts[0], twoHosts[1]
			common := min(len(first), len(second))
			for i := range common {
				pairs = append(pairs, []int{first[i], second[i]})
			}
			rest = slices.Concat(first[common:], second[common:])
		}
		unpaired = append(unpaired, pairOff(rest)...)
	}
	pairOff(unpaired)
	for _, ranks := range pairs {
		slices.Sort(ranks)
	}
	return pairs
}

// pairing is a round in the making.
type pairing struct {
	*judgement
	chosen   [][]int
	isPaired []bool // by rank
}

// nextPairs repeats the bad pairs, and gives each rank in question a good partner. The good ranks that remain
// are paired too: they show how much noise there is, and a slow pair needs peers to be slower than.
func (j *judgement) nextPairs() [][]int {
	p := &pairing{judgement: j, isPaired: make([]bool, j.size())}
	p.repeatBadPairs()
	inQuestion, good := p.divideRanks()
	if j.isPartitioned() {
		if j.rounds == 1 {
			p.match(inQuestion, inQuestion, p.costWithinHost)
		}
		everyone := slices.Concat(inQuestion, good)
		slices.SortStableFunc(everyone, p.byFailures)
		p.match(everyone, everyone, p.costOnNewRoute)
	}
	p.match(inQuestion, good, p.costAsGoodPartner)
	slices.SortStableFunc(inQuestion, p.byFailures)
	p.match(inQuestion, inQuestion, p.costBothInQuestion)
	p.match(slices.Concat(inQuestion, good), good, p.costAsControl)
	return p.chosen
}

// repeatBadPairs joins each bad pair. Those that have a rank in common take turns: the one with fewer tries goes first.
func (p *pairing) repeatBadPairs() {
	byTries := func(a, b pair) int { return cmp.Compare(len(p.pairs[a].failedRounds), len(p.pairs[b].failedRounds)) }
	for _, ranks := range slices.SortedStableFunc(slices.Values(p.badPairs), byTries) {
		if !p.isPaired[ranks[0]] && !p.isPaired[ranks[1]] {
			p.join(ranks[0], ranks[1])
		}
	}
}

// divideRanks returns the ranks that need a good partner, the most urgent first, and those that can be one.
func (p *pairing) divideRanks() (inQuestion, good []int) {
	// While no rank of a failing host reaches another host, its other ranks can tell a bad host from a bad rank.
	isCutOff := make([]bool, len(p.ranksOn))
	if !p.isPartitioned() {
		for host, ranks := range p.ranksOn {
			isCutOff[host] = !slices.ContainsFunc(ranks, p.hasPassedAcross) && slices.ContainsFunc(ranks, p.hasFailedAcross)
		}
	}
	var neverPassed []int
	for rank := range p.size() {
		_, isDoubted := slices.BinarySearch(p.doubted, rank)
		switch {
		case isDoubted || p.isCandidate[rank] || isCutOff[p.hostOf[rank]]:
			inQuestion = append(inQuestion, rank)
		case !p.hasPassed(rank):
			neverPassed = append(neverPassed, rank)
		default:
			good = append(good, rank)
		}
	}
	p.sortByUrgency(inQuestion)
	return append(inQuestion, neverPassed...), good
}

// byFailures puts first the ranks that are the likeliest to pass.
func (p *pairing) byFailures(a, b int) int {
	return cmp.Compare(len(p.failures[a]), len(p.failures[b]))
}

// sortByUrgency orders ranks so that each host has its first served before any has its second, since good partners may be few.
// Within that, ranks that have failed come first, and then those that have not passed.
func (p *pairing) sortByUrgency(ranks []int) {
	innocence := func(rank int) int { return costOf(len(p.failures[rank]) == 0, p.hasPassed(rank)) }
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(innocence(a), innocence(b)) })

	turn := make([]int, p.size())
	served := make([]int, len(p.ranksOn))
	for _, rank := range ranks {
		turn[rank] = served[p.hostOf[rank]]
		served[p.hostOf[rank]]++
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(turn[a], turn[b]) })
}

func (p *pairing) join(a, b int) {
	p.chosen = append(p.chosen, []int{a, b})
	p.isPaired[a] = true
	p.isPaired[b] = true
}

// costFunc rates a partner for a rank. The ideal one costs 0, and one that could show nothing is useless.
type costFunc func(rank, partner int) int

const useless = math.MaxInt

// costOf makes one number of drawbacks, given the gravest first. Each outweighs all that follow it.
func costOf(drawbacks ...bool) int {
	cost := 0
	for _, drawback := range drawbacks {
		cost *= 2
		if drawback {
			cost++
		}
	}
	return cost
}

// match gives each rank that is still free, in turn, the cheapest partner that is.
func (p *pairing) match(ranks, partners []int, cost costFunc) {
	for _, rank := range ranks {
		if p.isPaired[rank] {
			continue
		}
		// Partners are mostly taken from the front. Dropping those keeps a large job from taking quadratic time.
		for len(partners) > 0 && p.isPaired[partners[0]] {
			partners = partners[1:]
		}
		if partner, found := p.cheapest(rank, partners, cost); found {
			p.join(rank, partner)
		}
	}
}

func (p *pairing) cheapest(rank int, partners []int, cost costFunc) (best int, found bool) {
	lowest := useless
	for _, partner := range partners {
		if partner == rank || p.isPaired[partner] {
			continue
		}
		if own := cost(rank, partner); own < lowest {
			best, lowest = partner, own
		}
		if lowest == 0 {
			break
		}
	}
	return best, lowest != useless
}

// costAsGoodPartner prefers a new partner that is known to reach other hosts, on a host that the rank's has not failed with.
func (p *pairing) costAsGoodPartner(rank, partner int) int {
	if p.scopeOf(rank, partner) == withinHost {
		if p.hasFailedAcross(rank) {
			return useless
		}
		return costOf(p.wereTried(rank, partner), p.hasSeveralHosts(), false, false)
	}
	routeWorks, routeWasTried := p.routeWorks[p.routeOf(rank, partner)]
	return costOf(p.wereTried(rank, partner), false, !p.hasPassedAcross(partner), routeWasTried && !routeWorks)
}

// costWithinHost finds out whether hosts that cannot reach each other work by themselves.
func (p *pairing) costWithinHost(rank, partner int) int {
	if p.scopeOf(rank, partner) == acrossHosts || !p.hasFailedAcross(rank) {
		return useless
	}
	return 0
}

// costOnNewRoute looks for any two hosts that can reach each other.
func (p *pairing) costOnNewRoute(rank, partner int) int {
	_, wasTried := p.routeWorks[p.routeOf(rank, partner)]
	if wasTried || p.scopeOf(rank, partner) == withinHost {
		return useless
	}
	return 0
}

// costBothInQuestion pairs ranks in question for which no good partner is left. On one host they can vouch for each other.
func (p *pairing) costBothInQuestion(rank, partner int) int {
	onlyOneIsCandidate := p.isCandidate[rank] != p.isCandidate[partner]
	needlesslyAcross := p.scopeOf(rank, partner) == acrossHosts && len(p.hostRanks(rank)) > 1
	return costOf(p.wereTried(rank, partner), onlyOneIsCandidate, needlesslyAcross)
}

// costAsControl pairs whoever is left, across hosts and anew where it can.
func (p *pairing) costAsControl(rank, partner int) int {
	needlesslyWithin := p.hasSeveralHosts() && p.scopeOf(rank, partner) == withinHost
	return costOf(needlesslyWithin, p.wereTried(rank, partner))
}
