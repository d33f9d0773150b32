package perf

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/internal/blame"
	"github.com/allcheck/allcheck/internal/report"
)

// Comparison is what a comparison of peers has found. It is zero if none is slow.
type Comparison struct {
	// Suspects each have, as their first evidence, what is too slow about them.
	Suspects []report.Suspect
	// Unblamed describes slow pairs that point at no suspect.
	Unblamed string
}

// ShortfallOf says what is too slow about a suspect of a [Comparison].
func ShortfallOf(suspect report.Suspect) error {
	return fmt.Errorf("%s is %s", suspect, suspect.Evidence[0])
}

// Isolate finds what the slow pairs of a collective have in common: a rank, a host or a link.
// It calls measure for disjoint pairs, which that must time side by side and pass to [Peers.Add].
func (p *Peers) Isolate(measure func([]Pair)) Comparison {
	probe := func(groups [][]int) []bool { return p.probe(pairsOf(groups), measure) }
	var suspects []report.Suspect
	// A search that starts from a pair which noise made slow clears that one, and need not come upon the others.
	for range Attempts {
		if suspects != nil || p.Slow() == nil {
			break
		}
		suspects = blame.Isolate(p.Hosts, p.slowestFirst(), probe).Suspects
	}

	slow := p.Slow()
	if slow == nil {
		return Comparison{}
	}
	// Where slow pairs are widespread, the search takes each that it comes upon for a bad link.
	accusesRankOrHost := slices.ContainsFunc(suspects, func(s report.Suspect) bool { return s.Kind != report.BadLink })
	if suspects == nil || (p.isWidespread(slow) && !accusesRankOrHost) {
		return p.unblamed(slow)
	}
	for i, suspect := range suspects {
		suspects[i].Evidence = slices.Insert(suspect.Evidence, 0, p.evidenceAgainst(suspect, slow))
	}
	return Comparison{Suspects: suspects}
}

// probe times the pairs until none is slow, or the attempts run out, and reports for each whether it is fast enough.
func (p *Peers) probe(pairs []Pair, measure func([]Pair)) []bool {
	if pairs == nil {
		return nil
	}
	passed := make([]bool, len(pairs))
	for range Attempts {
		measure(pairs)
		slow := p.Slow()
		for i, pair := range pairs {
			passed[i] = !slices.Contains(slow, pair)
		}
		if !slices.Contains(passed, false) {
			break
		}
	}
	return passed
}

// slowestFirst returns a round of as many slow pairs as are disjoint, and of the other ranks in order.
func (p *Peers) slowestFirst() [][]int {
	var round [][]int
	isTaken := make([]bool, len(p.Hosts))
	for _, pair := range p.Slow() {
		if isTaken[pair[0]] || isTaken[pair[1]] {
			continue
		}
		round = append(round, pair[:])
		isTaken[pair[0]] = true
		isTaken[pair[1]] = true
	}
	var rest []int
	for rank, taken := range isTaken {
		if !taken {
			rest = append(rest, rank)
		}
	}
	half := len(rest) / 2
	for i := range half {
		round = append(round, []int{rest[i], rest[half+i]})
	}
	return round
}

// evidenceAgainst describes the slowest pair that the suspect is part of.
func (p *Peers) evidenceAgainst(suspect report.Suspect, slow []Pair) string {
	for _, pair := range slow {
		if p.involves(pair, suspect) {
			return "too slow: " + p.describe(pair)
		}
	}
	return "too slow"
}

func (p *Peers) involves(pair Pair, suspect report.Suspect) bool {
	switch suspect.Kind {
	case report.BadHost:
		return p.Hosts[pair[0]] == suspect.Host || p.Hosts[pair[1]] == suspect.Host
	case report.BadLink:
		return pair.Has(suspect.Rank) && pair.Has(suspect.Peer.Rank)
	default:
		return pair.Has(suspect.Rank)
	}
}

func (p *Peers) unblamed(slow []Pair) Comparison {
	return Comparison{Unblamed: fmt.Sprintf(
		"%d of %d figures are slower than their peers, but no rank, host or link stands out, so the topology may be the cause: %s",
		len(slow), len(p.Best), p.describe(slow[0]))}
}

// isWidespread reports whether most ranks are in a slow pair, as on a machine whose GPUs are not all linked alike.
func (p *Peers) isWidespread(slow []Pair) bool {
	return len(slow) > 1 && 2*countRanks(slow) > len(p.Hosts)
}

// countRanks counts the ranks that are in any of the pairs.
func countRanks(pairs []Pair) int {
	ranks := map[int]bool{}
	for _, pair := range pairs {
		ranks[pair[0]] = true
		ranks[pair[1]] = true
	}
	return len(ranks)
}

// CompareCopies accuses the ranks, if they are a minority, whose copies are all slow in one direction.
// If there are none, and just one link is slow, it accuses that.
func (p *Peers) CompareCopies(call string) Comparison {
	slow := p.Slow()
	if slow == nil {
		return Comparison{}
	}
	accuse := func(kind report.SuspectKind, rank int, pair Pair) report.Suspect {
		evidence := fmt.Sprintf("too slow at %s: %s", call, p.describe(pair))
		return report.Suspect{Kind: kind, Rank: rank, Host: p.Hosts[rank], Evidence: []string{evidence}}
	}

	const source, target = 0, 1
	slowRanks := p.alwaysSlowAs(source, slow)
	maps.Copy(slowRanks, p.alwaysSlowAs(target, slow))
	if len(slowRanks) == 0 && countRanks(slow) == 2 && len(p.Hosts) > 2 {
		ends := slow[0]
		suspect := accuse(report.BadLink, slices.Min(ends[:]), ends)
		suspect.Peer = &report.Peer{Rank: slices.Max(ends[:]), Host: suspect.Host}
		return Comparison{Suspects: []report.Suspect{suspect}}
	}
	if len(slowRanks) == 0 || 2*len(slowRanks) >= len(p.Hosts) {
		return p.unblamed(slow)
	}
	var suspects []report.Suspect
	for _, rank := range slices.Sorted(maps.Keys(slowRanks)) {
		suspects = append(suspects, accuse(report.BadRank, rank, slowRanks[rank]))
	}
	return Comparison{Suspects: suspects}
}

// alwaysSlowAs finds the ranks that are slow in every pair that has them at that end, and gives the least slow pair of each.
// A rank with just one partner is left out, since the partner may as well be the cause.
func (p *Peers) alwaysSlowAs(end int, slow []Pair) map[int]Pair {
	timedPairs := map[int]int{}
	for pair := range p.Best {
		timedPairs[pair[end]]++
	}
	slowPairs := map[int]int{}
	found := map[int]Pair{}
	for _, pair := range slow {
		rank := pair[end]
		slowPairs[rank]++
		hasOnePartner := pair[0] != pair[1] && timedPairs[rank] == 1
		if slowPairs[rank] == timedPairs[rank] && !hasOnePartner {
			found[rank] = pair
		}
	}
	return found
}
