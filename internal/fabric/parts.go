package fabric

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
)

// medium is what carries data between two ranks.
type medium int

// The media, in the order in which they are judged. A rank or a host that is slow in one is left out of the later ones.
const (
	network medium = iota
	// inDomain is NVLink between hosts.
	inDomain
	inHost
	media
)

// scope is how many ranks share a part. Of two parts that have the same ranks, the one of the earlier scope is named.
type scope int

const (
	ofHost scope = iota
	ofRank
	ofLink
	ofRail
	ofDomain
	ofSwitch
	// ofLeaf is one rail at one switch. In a fabric built by rails, what Slurm calls a switch is a real one for each rail.
	ofLeaf
)

// part is something that may be slow. Only the fields that its scope needs are set.
type part struct {
	medium medium
	scope  scope
	// name is that of a host, a rail, a domain or a switch, and rail that of a leaf.
	name, rail string
	// rank and peer are the ends of a link. A rank has only the first.
	rank, peer int
	// isUplink narrows a switch or a leaf to what leaves it.
	isUplink bool
}

// partsOf lists the parts that an all-reduce of the ranks passes through. A pair also has its link.
func (l *Layout) partsOf(ranks []int) []part {
	var parts []part
	islands := partition.By(ranks, l.islandOf)
	for _, together := range islands {
		hosts := partition.By(together, l.hostOf)
		if len(hosts) > 1 {
			parts = append(parts, part{medium: inDomain, scope: ofDomain, name: l.nameOf(Domain, together[0])})
		}
		for _, own := range hosts {
			if len(islands) > 1 {
				parts = l.appendEnds(parts, network, own)
			}
			if len(hosts) > 1 {
				parts = l.appendEnds(parts, inDomain, own)
			}
			if len(own) > 1 {
				parts = l.appendEnds(parts, inHost, own)
			}
		}
	}
	if len(islands) > 1 {
		parts = l.appendNetwork(parts, ranks)
	}
	if len(ranks) == 2 {
		parts = append(parts, part{medium: parts[0].medium, scope: ofLink, rank: ranks[0], peer: ranks[1]})
	}
	return parts
}

// appendEnds adds a host, and the given ranks of it. A host's only rank is that host.
func (l *Layout) appendEnds(parts []part, over medium, ranks []int) []part {
	host := l.hostOf(ranks[0])
	parts = append(parts, part{medium: over, scope: ofHost, name: host})
	if len(l.members[Host][host]) == 1 {
		return parts
	}
	for _, rank := range ranks {
		parts = append(parts, part{medium: over, scope: ofRank, rank: rank})
	}
	return parts
}

// appendNetwork adds the rails, the switches and the uplinks between the ranks.
func (l *Layout) appendNetwork(parts []part, ranks []int) []part {
	hasRails := len(l.names[Rail]) > 1
	if hasRails {
		for _, onRail := range partition.By(ranks, l.railOf) {
			parts = append(parts, part{scope: ofRail, name: l.nameOf(Rail, onRail[0])})
		}
	}
	if len(l.names[Switch]) < 2 {
		return parts
	}
	switches := partition.By(ranks, l.switchOf)
	add := func(p part) {
		parts = append(parts, p)
		if len(switches) > 1 {
			p.isUplink = true
			parts = append(parts, p)
		}
	}
	for _, below := range switches {
		name := l.switchOf(below[0])
		if name == "" {
			continue
		}
		add(part{scope: ofSwitch, name: name})
		if hasRails {
			for _, onRail := range partition.By(below, l.railOf) {
				add(part{scope: ofLeaf, name: name, rail: l.nameOf(Rail, onRail[0])})
			}
		}
	}
	return parts
}

// ranksOf lists the ranks that a part serves, in order. The caller must not change the list.
func (l *Layout) ranksOf(p part) []int {
	switch p.scope {
	case ofRank:
		return []int{p.rank}
	case ofLink:
		return []int{p.rank, p.peer}
	case ofHost:
		return l.members[Host][p.name]
	case ofRail:
		return l.members[Rail][p.name]
	case ofDomain:
		return l.members[Domain][p.name]
	case ofSwitch:
		return l.members[Switch][p.name]
	default:
		return slices.DeleteFunc(slices.Clone(l.members[Switch][p.name]), func(rank int) bool { return l.nameOf(Rail, rank) != p.rail })
	}
}

// partOfGroup returns the part that a whole group stands for.
func partOfGroup(kind Kind, name string) part {
	switch kind {
	case Host:
		return part{medium: inHost, scope: ofHost, name: name}
	case Rail:
		return part{scope: ofRail, name: name}
	case Domain:
		return part{medium: inDomain, scope: ofDomain, name: name}
	default:
		return part{scope: ofSwitch, name: name}
	}
}

// fullName tells a leaf from its switch.
func (p part) fullName() string {
	if p.scope == ofLeaf {
		return p.name + " on rail " + p.rail
	}
	return p.name
}

func (p part) String() string {
	switch {
	case p.scope == ofHost:
		return "host " + p.name
	case p.scope == ofRank:
		return fmt.Sprint("rank ", p.rank)
	case p.scope == ofLink:
		return fmt.Sprintf("the link between ranks %d and %d", p.rank, p.peer)
	case p.scope == ofRail:
		return "rail " + p.name
	case p.scope == ofDomain:
		return "NVLink domain " + p.name
	case p.isUplink:
		return "the uplink of switch " + p.fullName()
	default:
		return "switch " + p.fullName()
	}
}
