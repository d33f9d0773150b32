package blame

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
)

// Job is a job that has failed, and may have several faults.
type Job struct {
	// Hosts has the host of each rank.
	Hosts []string
	// Known are the suspects of earlier searches.
	Known []report.Suspect
	// Probe is also given groups of one rank, if CanRunAlone.
	Probe       Probe
	CanRunAlone bool
	// Passes tries the job without its suspects, as one group. It returns false for ok to call the search off.
	Passes func(group []int) (passed, ok bool)
	// Found is told of new suspects as soon as they are proven.
	Found func([]report.Suspect)
}

// maxPasses bounds the searches of one [Job.IsolateAll]. Each finds at least one suspect.
const maxPasses = 8

// IsolateAll finds suspects until the job passes without them, since one fault can hide another.
// The result has those that were not known. Its Unblamed is set if some of the job still fails, and no suspect explains that.
func (j Job) IsolateAll() Result {
	var result Result
	probe := j.Probe
	j.Probe = func(groups [][]int) []bool {
		result.Rounds++
		return probe(groups)
	}
	j.Known = slices.Clone(j.Known)
	for range maxPasses {
		failing := j.failingRanks()
		if failing == nil {
			break
		}
		suspects, unblamed := j.isolateAmong(failing)
		if suspects == nil {
			result.Unblamed = j.explainUnblamed(failing, unblamed)
			break
		}
		j.Found(suspects)
		j.Known = append(j.Known, suspects...)
		result.Suspects = append(result.Suspects, suspects...)
	}
	slices.SortStableFunc(result.Suspects, func(a, b report.Suspect) int { return cmp.Compare(a.Rank, b.Rank) })
	return result
}

func (j Job) explainUnblamed(failing []int, reason string) string {
	if len(j.Known) == 0 {
		return reason
	}
	return fmt.Sprintf("%s failed without the suspects too: %s", ranklist.Format(failing...), reason)
}

// failingRanks returns a group that fails though no known suspect explains that, or nil if there is none.
func (j Job) failingRanks() []int {
	groups := j.cleanGroups()
	if len(j.Known) == 0 {
		return groups[0] // the whole job
	}
	for _, group := range groups {
		if len(group) < 2 {
			continue
		}
		passed, ok := j.Passes(group)
		if !ok {
			return nil
		}
		if !passed {
			return group
		}
	}
	return nil
}

// mostCrossedLinks is how many links have their ends left out in every combination. Further links follow the choice for one of those.
const mostCrossedLinks = 3

// cleanGroups returns groups that lack every known rank and host, and one end of each known link.
// Any two other ranks are together in one of them.
func (j Job) cleanGroups() [][]int {
	isAccused := make([]bool, len(j.Hosts))
	var links [][2][]int
	for _, suspect := range j.Known {
		if suspect.Kind == report.BadLink {
			links = append(links, j.endsOf(suspect))
			continue
		}
		for _, rank := range j.ranksOf(suspect) {
			isAccused[rank] = true
		}
	}
	var groups [][]int
	for choice := range 1 << min(len(links), mostCrossedLinks) {
		isLeftOut := slices.Clone(isAccused)
		for i, ends := range links {
			end := choice >> (i % mostCrossedLinks) & 1
			for _, rank := range ends[end] {
				isLeftOut[rank] = true
			}
		}
		groups = append(groups, j.ranksWhere(func(rank int) bool { return !isLeftOut[rank] }))
	}
	return withoutSubsets(groups)
}

// withoutSubsets drops each group whose ranks are all in another, and returns the rest with the largest first.
func withoutSubsets(groups [][]int) [][]int {
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	var kept [][]int
	for _, group := range groups {
		covers := func(other []int) bool {
			return all(group, func(rank int) bool {
				_, found := slices.BinarySearch(other, rank)
				return found
			})
		}
		if !slices.ContainsFunc(kept, covers) {
			kept = append(kept, group)
		}
	}
	return kept
}

func (j Job) ranksWhere(holds func(rank int) bool) []int {
	var ranks []int
	for rank := range j.Hosts {
		if holds(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (j Job) ranksOn(host string) []int {
	return j.ranksWhere(func(rank int) bool { return j.Hosts[rank] == host })
}

func (j Job) ranksOf(suspect report.Suspect) []int {
	if suspect.Kind == report.BadHost {
		return j.ranksOn(suspect.Host)
	}
	return []int{suspect.Rank}
}

// endsOf returns the ranks at each end of a link. One between two hosts stands for all their pairs.
func (j Job) endsOf(link report.Suspect) [2][]int {
	if link.Host == link.Peer.Host {
		return [2][]int{{link.Rank}, {link.Peer.Rank}}
	}
	return [2][]int{j.ranksOn(link.Host), j.ranksOn(link.Peer.Host)}
}

// isolateAmong searches a part of the job. The suspects, and their evidence, have the job's own ranks.
func (j Job) isolateAmong(ranks []int) (suspects []report.Suspect, unblamed string) {
	if len(j.Hosts) < minRanks {
		return nil, tooFewRanks
	}
	s := newSearch(j.Hosts, ranks, j.Probe)
	unblamed = tooFewRanks
	if len(ranks) >= minRanks {
		suspects, unblamed = s.isolate()
	}
	if suspects == nil && s.nothingPassed() && j.CanRunAlone && !s.calledOff {
		suspects = s.byRanksAlone()
	}
	return j.withWholeHostsOnly(suspects, ranks), unblamed
}

// withWholeHostsOnly names by its ranks a host of which only some were searched, unless the others are suspects already.
func (j Job) withWholeHostsOnly(suspects []report.Suspect, searched []int) []report.Suspect {
	isSearched := func(rank int) bool { return slices.Contains(searched, rank) }
	isAccounted := func(rank int) bool {
		return isSearched(rank) || slices.ContainsFunc(j.Known, func(s report.Suspect) bool { return s.Kind == report.BadRank && s.Rank == rank })
	}
	var named []report.Suspect
	for _, suspect := range suspects {
		if suspect.Kind != report.BadHost || all(j.ranksOn(suspect.Host), isAccounted) {
			named = append(named, suspect)
			continue
		}
		for _, rank := range j.ranksOn(suspect.Host) {
			if isSearched(rank) {
				named = append(named, report.Suspect{Kind: report.BadRank, Rank: rank, Host: suspect.Host, Evidence: suspect.Evidence})
			}
		}
	}
	return named
}
