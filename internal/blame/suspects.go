package blame

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// maxEvidence is how many lines a rank's or a host's evidence may have.
const maxEvidence = 6

// suspects returns the ranks, hosts and links that are proven bad.
func (j *judgement) suspects() []report.Suspect {
	var suspects []report.Suspect
	for _, c := range j.candidates {
		if j.isProven(c) && j.rounds >= usualRounds && !j.calledOff {
			rank := c.ranks[0]
			suspects = append(suspects, report.Suspect{Kind: c.kind, Rank: j.jobRanks[rank], Host: j.hostNames[rank], Evidence: j.evidence(c)})
		}
	}
	return append(suspects, j.provenLinks()...)
}

// provenLinks makes one link of all the bad pairs between two hosts.
func (j *judgement) provenLinks() []report.Suspect {
	var links []report.Suspect
	places := map[route]int{}
	for _, ranks := range j.badPairs {
		if !j.isProvenLink(ranks) {
			continue
		}
		suspect := j.linkSuspect(ranks)
		between := j.routeOf(ranks[0], ranks[1])
		if i, seen := places[between]; seen && j.scopeOf(ranks[0], ranks[1]) == acrossHosts {
			links[i].Evidence = append(links[i].Evidence, suspect.Evidence...)
			continue
		}
		places[between] = len(links)
		links = append(links, suspect)
	}
	return links
}

func (s *search) linkSuspect(ranks pair) report.Suspect {
	a, b := s.jobRanks[ranks[0]], s.jobRanks[ranks[1]]
	tries := len(s.pairs[ranks].failedRounds)
	return report.Suspect{
		Kind:     report.BadLink,
		Rank:     a,
		Host:     s.hostNames[ranks[0]],
		Peer:     &report.Peer{Rank: b, Host: s.hostNames[ranks[1]]},
		Evidence: []string{fmt.Sprintf("ranks %d and %d failed together in all of %d tries, and each passed with others", a, b, tries)},
	}
}

// evidence has a line for each round in which the candidate failed.
func (j *judgement) evidence(c candidate) []string {
	byRound := map[int][]failedTry{}
	for _, f := range c.failures {
		// A pair within a bad host is among its failures twice, once from each side.
		otherSide := failedTry{round: f.round, rank: f.partner, partner: f.rank}
		if !slices.Contains(byRound[f.round], otherSide) {
			byRound[f.round] = append(byRound[f.round], f)
		}
	}
	var lines []string
	for _, round := range slices.Sorted(maps.Keys(byRound)) {
		lines = append(lines, j.describeRound(byRound[round]))
	}
	if len(lines) > maxEvidence {
		const shown = maxEvidence - 1
		lines = append(lines[:shown], fmt.Sprintf("and likewise in %d more rounds", len(lines)-shown))
	}
	return lines
}

// describeRound names the first of a candidate's failures in one round, and counts the rest.
func (j *judgement) describeRound(failures []failedTry) string {
	first := failures[0]
	line := fmt.Sprintf("round %d: rank %d failed with rank %d (%s)",
		first.round, j.jobRanks[first.rank], j.jobRanks[first.partner], j.hostNames[first.partner])
	if j.hasPassed(first.partner) && !j.isCandidate[first.partner] {
		line += ", which passed with others"
	}
	if more := len(failures) - 1; more > 0 {
		line += fmt.Sprintf("; so did %d more of the host's pairs", more)
	}
	return line
}
