package blame

import "slices"

// FirstPairs returns disjoint pairs that leave out at most one rank of a job whose rank i is on hosts[i].
// The j-th rank of host 2i meets that of host 2i+1, and what is left of a host meets its neighbour there.
func FirstPairs(hosts []string) [][]int {
	var pairs [][]int
	var odd []int
	for twins := range slices.Chunk(ranksByHost(hosts), 2) {
		rest := twins[0]
		if len(twins) == 2 {
			n := min(len(twins[0]), len(twins[1]))
			for j := range n {
				pairs = append(pairs, []int{twins[0][j], twins[1][j]})
			}
			rest = slices.Concat(twins[0][n:], twins[1][n:])
		}
		even := len(rest) &^ 1
		pairs, odd = slices.AppendSeq(pairs, slices.Chunk(rest[:even], 2)), append(odd, rest[even:]...)
	}
	pairs = slices.AppendSeq(pairs, slices.Chunk(odd[:len(odd)&^1], 2))
	for _, p := range pairs {
		slices.Sort(p)
	}
	return pairs
}

// pairing is a round in the making.
type pairing struct {
	*judgement
	pairs  [][]int
	isBusy []bool
}

// nextPairs gives each rank in question a good partner. The good ranks that remain are paired too:
// they show how much noise there is, and a slow pair needs peers to be slower than.
func (s *search) nextPairs(j *judgement) [][]int {
	p := &pairing{judgement: j, isBusy: make([]bool, len(s.names))}
	for _, link := range j.links {
		p.join(link[0], link[1])
	}
	// While no rank of a failing host reaches another host, its other ranks can tell a bad host from a bad rank.
	isSplit, isCutOff := s.isSplit(), make([]bool, len(s.hosts))
	for host, ranks := range s.hosts {
		isCutOff[host] = !isSplit && !slices.ContainsFunc(ranks, s.crosses) && slices.ContainsFunc(ranks, s.failsAcross)
	}
	var asked, unproven, good []int
	for rank := range s.names {
		_, isDoubted := slices.BinarySearch(j.doubted, rank)
		switch {
		case isDoubted || j.isAccused[rank] || isCutOff[s.hostOf[rank]]:
			asked = append(asked, rank)
		case !s.hasPassed(rank):
			unproven = append(unproven, rank)
		default:
			good = append(good, rank)
		}
	}
	asked = slices.Concat(p.inTurns(asked), unproven)
	if isSplit && s.rounds == 1 {
		p.match(asked, asked, p.asNeighbour)
	}
	if isSplit {
		all := slices.SortedStableFunc(slices.Values(slices.Concat(asked, good)), p.byFailures)
		p.match(all, all, p.asStranger)
	}
	p.match(asked, good, p.asWitness)
	slices.SortStableFunc(asked, p.byFailures)
	p.match(asked, asked, p.asFellow)
	p.match(slices.Concat(asked, good), good, p.asControl)
	return p.pairs
}

// byFailures puts first the ranks that are the likeliest to pass.
func (p *pairing) byFailures(a, b int) int { return len(p.failures[a]) - len(p.failures[b]) }

// inTurns orders ranks so that each host has its first served before any has its second. Good partners may be few.
func (p *pairing) inTurns(ranks []int) []int {
	calm := func(rank int) int { return weigh(len(p.failures[rank]) == 0, p.hasPassed(rank)) }
	slices.SortStableFunc(ranks, func(a, b int) int { return calm(a) - calm(b) })
	turn, served := map[int]int{}, map[int]int{}
	for _, rank := range ranks {
		turn[rank] = served[p.hostOf[rank]]
		served[p.hostOf[rank]]++
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return turn[a] - turn[b] })
	return ranks
}

func (p *pairing) join(a, b int) {
	p.pairs, p.isBusy[a], p.isBusy[b] = append(p.pairs, []int{a, b}), true, true
}

// useless is the drawbacks of a candidate that could show nothing.
const useless = -1

// match gives each free rank the free candidate with the fewest drawbacks.
func (p *pairing) match(ranks, candidates []int, drawbacks func(rank, candidate int) int) {
	for _, rank := range ranks {
		for len(candidates) > 0 && p.isBusy[candidates[0]] {
			candidates = candidates[1:]
		}
		best, fewest := -1, 0
		for i := 0; i < len(candidates) && !p.isBusy[rank] && (best < 0 || fewest > 0); i++ {
			if c := candidates[i]; c != rank && !p.isBusy[c] {
				if n := drawbacks(rank, c); n != useless && (best < 0 || n < fewest) {
					best, fewest = c, n
				}
			}
		}
		if best >= 0 {
			p.join(rank, best)
		}
	}
}

// asWitness prefers a new partner that is known to reach other hosts, on a host that the rank's has not failed with.
func (p *pairing) asWitness(rank, good int) int {
	passed, tried := p.routes[p.route(rank, good)]
	isAcross := p.scope(rank, good) == across
	if !isAcross && p.failsAcross(rank) {
		return useless
	}
	return weigh(p.wereTried(rank, good), len(p.hosts) > 1 && !isAcross, isAcross && !p.crosses(good), isAcross && tried && !passed)
}

// asNeighbour finds out whether hosts that cannot reach each other work by themselves.
func (p *pairing) asNeighbour(rank, other int) int {
	if p.scope(rank, other) == across || !p.failsAcross(rank) {
		return useless
	}
	return 0
}

// asStranger looks for any two hosts that can reach each other.
func (p *pairing) asStranger(rank, other int) int {
	if _, tried := p.routes[p.route(rank, other)]; tried || p.scope(rank, other) == within {
		return useless
	}
	return 0
}

// asFellow pairs ranks in question for which no good partner is left. On one host they can vouch for each other.
func (p *pairing) asFellow(rank, other int) int {
	return weigh(p.wereTried(rank, other), p.isAccused[rank] != p.isAccused[other], p.scope(rank, other) == across && len(p.hosts[p.hostOf[rank]]) > 1)
}

func (p *pairing) asControl(rank, other int) int {
	return weigh(len(p.hosts) > 1 && p.scope(rank, other) == within, p.wereTried(rank, other))
}

// weigh makes one number of drawbacks, the gravest first.
func weigh(drawbacks ...bool) int {
	n := 0
	for _, drawback := range drawbacks {
		if n *= 2; drawback {
			n++
		}
	}
	return n
}
