package perf

import (
	"slices"

	"github.com/allcheck/allcheck/internal/report"
)

// exclusions are the ranks, hosts and links whose pairs are not timed. A look-up takes no longer however many they are.
type exclusions map[exclusion]bool

// exclusion is a rank, a host or a link. Only the field of its kind is set.
type exclusion struct {
	kind report.SuspectKind
	rank int
	host string
	link linkKey
}

// linkKey is two ranks of one host, or two hosts.
type linkKey struct {
	ranks Pair
	hosts [2]string
}

// linkBetween returns the link of two ranks that are on those hosts.
func linkBetween(ranks Pair, a, b string) linkKey {
	if a == b {
		return linkKey{ranks: ranks.sorted()}
	}
	return linkKey{hosts: [2]string{min(a, b), max(a, b)}}
}

func (p *Peers) linkOf(pair Pair) linkKey {
	return linkBetween(pair, p.Hosts[pair[0]], p.Hosts[pair[1]])
}

// leaveOut excludes the suspects' pairs, whether or not they have been timed. It ignores a part of the fabric.
func (p *Peers) leaveOut(suspects []report.Suspect) {
	for _, suspect := range suspects {
		switch {
		case suspect.IsOfFabric():
		case suspect.Kind == report.BadHost:
			p.excluded[exclusion{kind: report.BadHost, host: suspect.Host}] = true
		case suspect.Peer == nil:
			p.excluded[exclusion{kind: report.BadRank, rank: suspect.Rank}] = true
		default:
			link := p.linkOf(Pair{suspect.Rank, suspect.Peer.Rank})
			p.excluded[exclusion{kind: report.BadLink, link: link}] = true
		}
	}
	for r, pairs := range p.timed {
		p.timed[r] = slices.DeleteFunc(pairs, p.isLeftOut)
	}
	clear(p.fastest)
}

func (p *Peers) isLeftOut(pair Pair) bool {
	if p.IsExplained != nil && p.IsExplained(pair[0], pair[1]) {
		return true
	}
	isExcluded := func(rank int) bool {
		return p.excluded[exclusion{kind: report.BadRank, rank: rank}] || p.excluded[exclusion{kind: report.BadHost, host: p.Hosts[rank]}]
	}
	return isExcluded(pair[0]) || isExcluded(pair[1]) || p.excluded[exclusion{kind: report.BadLink, link: p.linkOf(pair)}]
}
