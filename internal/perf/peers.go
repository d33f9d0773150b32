package perf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/blame"
	"github.com/allcheck/allcheck/internal/report"
)

// Pair is two ranks, or one rank twice for a copy between a GPU and its host.
type Pair [2]int

// Peers compares pairs of ranks that should be equally fast: those within a host with each other, and those across hosts.
type Peers struct {
	// Hosts has each rank's.
	Hosts  []string
	OnGPUs bool
	// Best is the least time that each pair has taken. Noise only ever adds to a time.
	Best map[Pair]time.Duration
}

// Attempts is how often something that seems slow is timed before it is taken to be.
const Attempts = 4

// Add records a time.
func (p *Peers) Add(pair Pair, took time.Duration) {
	if p.Best == nil {
		p.Best = map[Pair]time.Duration{}
	}
	if best, known := p.Best[pair]; !known || took < best {
		p.Best[pair] = took
	}
}

func (p *Peers) isWithin(pair Pair) bool { return p.Hosts[pair[0]] == p.Hosts[pair[1]] }

// usual is the lower quartile, across hosts and within one, since among three ranks one slow rank is in most of the pairs.
func (p *Peers) usual() map[bool]time.Duration {
	times := map[bool][]time.Duration{}
	for pair, took := range p.Best {
		times[p.isWithin(pair)] = append(times[p.isWithin(pair)], took)
	}
	usual := map[bool]time.Duration{}
	for isWithin, all := range times {
		usual[isWithin] = Percentile(all, 25)
	}
	return usual
}

// Slow lists the pairs that take far longer than their peers, the slowest first.
func (p *Peers) Slow() (slow []Pair) {
	usual := p.usual()
	for pair, took := range p.Best {
		limit := usual[p.isWithin(pair)] * 3 / 2
		if !p.OnGPUs { // ranks that share processors lose whole time slices
			limit = usual[p.isWithin(pair)]*3 + 500*time.Microsecond
		}
		if took > limit {
			slow = append(slow, pair)
		}
	}
	slices.SortFunc(slow, func(a, b Pair) int { return cmp.Or(cmp.Compare(p.Best[b], p.Best[a]), slices.Compare(a[:], b[:])) })
	return slow
}

// Describe gives the pair's time beside its peers'.
func (p *Peers) Describe(pair Pair) string {
	who := fmt.Sprintf("ranks %d and %d take", pair[0], pair[1])
	if pair[0] == pair[1] {
		who = fmt.Sprintf("rank %d takes", pair[0])
	}
	took, usual := p.Best[pair], p.usual()[p.isWithin(pair)]
	return fmt.Sprintf("%s %.0f us at best, %.1f times the peers' %.0f us", who, microseconds(took), float64(took)/float64(max(usual, 1)), microseconds(usual))
}

// Rounds returns at most so many rounds of disjoint pairs. Given as many as there are ranks, every pair is in one.
func Rounds(hosts []string, most int) [][]Pair {
	first := pairsOf(blame.FirstPairs(hosts))
	rounds := [][]Pair{first}
	// The circle method: an odd number of seats, and one more rank that meets whoever is left over.
	seats := (len(hosts) - 1) | 1
	more := min(seats, most-1)
	for i := range more {
		sum := i * seats / more
		var round []Pair
		for a := range seats {
			b := (sum + seats - a) % seats
			if a == b {
				b = seats
			}
			if pair := (Pair{a, b}); a < b && b < len(hosts) && !slices.Contains(first, pair) {
				round = append(round, pair)
			}
		}
		if round != nil {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

func pairsOf(groups [][]int) (pairs []Pair) {
	for _, group := range groups {
		if len(group) != 2 {
			return nil
		}
		pairs = append(pairs, Pair(group))
	}
	return pairs
}

// Isolate finds what the slow pairs have in common. measure times disjoint pairs side by side, and adds them.
// With no suspect, the reason is "" unless some pairs stay slow.
func (p *Peers) Isolate(measure func([]Pair)) (suspects []report.Suspect, unblamed string) {
	probe := func(groups [][]int) (passed []bool) {
		pairs := pairsOf(groups)
		for attempt := 0; attempt < Attempts && pairs != nil && (attempt == 0 || slices.Contains(passed, false)); attempt++ {
			measure(pairs)
			slow := p.Slow()
			passed = passed[:0]
			for _, pair := range pairs {
				passed = append(passed, !slices.Contains(slow, pair))
			}
		}
		return passed
	}
	var result blame.Result
	// A search that starts from a pair which noise made slow clears that one, and need not come upon the others.
	for attempt := 0; attempt < Attempts && result.Suspects == nil && p.Slow() != nil; attempt++ {
		result = blame.Isolate(p.Hosts, p.slowestFirst(), probe)
	}
	slow := p.Slow()
	if slow == nil {
		return nil, ""
	}
	if !slices.ContainsFunc(result.Suspects, func(s report.Suspect) bool { return s.Kind != report.BadLink }) && p.isWidespread(slow) {
		return nil, p.unblamed(slow)
	}
	for i, suspect := range result.Suspects {
		if at := slices.IndexFunc(slow, func(pair Pair) bool { return slices.Contains(pair[:], suspect.Rank) }); at >= 0 {
			result.Suspects[i].Evidence = slices.Insert(suspect.Evidence, 0, "too slow: "+p.Describe(slow[at]))
		}
	}
	if result.Suspects == nil {
		return nil, p.unblamed(slow)
	}
	return result.Suspects, ""
}

func (p *Peers) unblamed(slow []Pair) string {
	return fmt.Sprintf("%d of %d are slower than their peers, but no rank, host or link stands out, so the topology may be the cause: %s", len(slow), len(p.Best), p.Describe(slow[0]))
}

// isWidespread holds for a machine whose GPUs are not all linked alike.
func (p *Peers) isWidespread(slow []Pair) bool {
	return len(slow) > 1 && 2*len(involved(slow)) > len(p.Hosts)
}

// involved counts the pairs that each rank is in.
func involved(pairs []Pair) map[int]int {
	counts := map[int]int{}
	for _, pair := range pairs {
		for _, rank := range slices.Compact(pair[:]) {
			counts[rank]++
		}
	}
	return counts
}

// slowestFirst is a round of as many slow pairs as are disjoint, and of the other ranks in order.
func (p *Peers) slowestFirst() (round [][]int) {
	isTaken := make([]bool, len(p.Hosts))
	for _, pair := range p.Slow() {
		if !isTaken[pair[0]] && !isTaken[pair[1]] {
			round, isTaken[pair[0]], isTaken[pair[1]] = append(round, pair[:]), true, true
		}
	}
	var rest []int
	for rank, taken := range isTaken {
		if !taken {
			rest = append(rest, rank)
		}
	}
	for i := range len(rest) / 2 {
		round = append(round, []int{rest[i], rest[i+len(rest)/2]})
	}
	return round
}

// JudgeCopies accuses the ranks, if they are a minority, whose copies are all slow one way; or else the one link that is.
func (p *Peers) JudgeCopies(what string) (suspects []report.Suspect, unblamed string) {
	slow := p.Slow()
	if slow == nil {
		return nil, ""
	}
	accuse := func(kind report.SuspectKind, rank int, pair Pair) report.Suspect {
		return report.Suspect{Kind: kind, Rank: rank, Host: p.Hosts[rank], Evidence: []string{"too slow at " + what + ": " + p.Describe(pair)}}
	}
	guilty := map[int]report.Suspect{}
	for end := range 2 {
		all, slowOnes := map[int]int{}, map[int]int{}
		for pair := range p.Best {
			all[pair[end]]++
		}
		for _, pair := range slow {
			if slowOnes[pair[end]]++; slowOnes[pair[end]] == all[pair[end]] && (pair[0] == pair[1] || all[pair[end]] > 1) {
				guilty[pair[end]] = accuse(report.BadRank, pair[end], pair)
			}
		}
	}
	if first := slow[0]; len(guilty) == 0 && len(involved(slow)) == 2 && len(p.Hosts) > 2 {
		link := accuse(report.BadLink, min(first[0], first[1]), first)
		link.Peer = &report.Peer{Rank: max(first[0], first[1]), Host: link.Host}
		return []report.Suspect{link}, ""
	}
	if len(guilty) == 0 || 2*len(guilty) >= len(p.Hosts) {
		return nil, p.unblamed(slow)
	}
	for _, rank := range slices.Sorted(maps.Keys(guilty)) {
		suspects = append(suspects, guilty[rank])
	}
	return suspects, ""
}
