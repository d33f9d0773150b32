package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// ShortfallOf says what is too slow about a suspect of an [Outcome], and what to do next.
func ShortfallOf(suspect report.Suspect) error {
	return fmt.Errorf("%s is %s; %s", suspect, suspect.Evidence[0], suspect.Evidence[len(suspect.Evidence)-1])
}

// finding is a lead that stands, or several that have been merged.
type finding struct {
	lead
	// neighbours counts the hosts in a row that are slow alike, where that is many and no switch is known for them.
	neighbours int
}

func (f finding) isWholeRail() bool { return f.scope == ofRail && f.neighbours == 0 }

func (l lead) leastSlow() *probe {
	return slices.MinFunc(l.slow, func(a, b *probe) int { return cmp.Compare(a.best, b.best) })
}

// leastNeighbours is how many hosts in a row are too many to have the same fault by chance.
const leastNeighbours = 4

// mergeNeighbours makes one finding of the slow NICs of one rail on hosts in a row, which likely share a switch that nobody has named.
// Whole hosts in a row are only marked as such. The leads must be in the order of their ranks.
func (c *comparer) mergeNeighbours(leads []lead) []finding {
	position := map[string]int{}
	for i, host := range c.Layout.names[Host] {
		position[host] = i
	}
	type runEnd struct {
		scope          scope
		rail, position int
	}
	var runs [][]lead
	runAt := map[runEnd]int{}
	for _, l := range leads {
		first := l.ranks[0]
		if l.medium != network || l.scope > ofRank || c.Layout.switchOf(first) != "" {
			runs = append(runs, []lead{l})
			continue
		}
		end := runEnd{scope: l.scope, rail: c.Layout.railOf(first), position: position[c.Layout.hostOf(first)]}
		index, continues := runAt[end]
		if !continues {
			index = len(runs)
			runs = append(runs, nil)
		}
		runs[index] = append(runs[index], l)
		end.position++
		runAt[end] = index
	}
	var findings []finding
	for _, run := range runs {
		findings = append(findings, c.findingsOf(run)...)
	}
	return findings
}

func (c *comparer) findingsOf(run []lead) []finding {
	neighbours := 0
	if len(run) >= leastNeighbours {
		neighbours = len(run)
	}
	if neighbours > 0 && run[0].scope == ofRank {
		merged := lead{part: part{scope: ofRail, name: c.Layout.nameOf(Rail, run[0].rank)}}
		for _, l := range run {
			merged.ranks = append(merged.ranks, l.rank)
			merged.slow = append(merged.slow, l.slow...)
		}
		return []finding{{lead: merged, neighbours: neighbours}}
	}
	var findings []finding
	for _, l := range run {
		findings = append(findings, finding{lead: l, neighbours: neighbours})
	}
	return findings
}

var suspectKinds = map[scope]report.SuspectKind{
	ofHost: report.BadHost, ofRank: report.BadRank, ofLink: report.BadLink,
	ofRail: report.BadRail, ofDomain: report.BadDomain, ofSwitch: report.BadSwitch, ofLeaf: report.BadSwitch,
}

func (c *comparer) suspectOf(f finding) report.Suspect {
	suspect := report.Suspect{Kind: suspectKinds[f.scope], Rank: f.ranks[0], Evidence: c.evidenceOf(f)}
	if suspect.IsOfFabric() {
		suspect.Name = f.fullName()
		suspect.Hosts = c.Layout.hostsOf(f.ranks)
		return suspect
	}
	suspect.Host = c.Layout.hostOf(suspect.Rank)
	if f.scope == ofLink {
		suspect.Peer = &report.Peer{Rank: f.peer, Host: c.Layout.hostOf(f.peer)}
	}
	return suspect
}

func (c *comparer) evidenceOf(f finding) []string {
	leastSlow := f.leastSlow()
	lines := []string{fmt.Sprintf("too slow %s: %s", f.where(), describeTime(leastSlow))}
	switch {
	case leastSlow.kind != "":
		lines = append(lines, "no pair of its ranks that was timed is slow, so the evidence cannot say which part of it is")
	case f.neighbours > 0:
		lines = append(lines, fmt.Sprintf(
			"%d hosts in a row are slow alike, and no switch is known for them: the evidence cannot tell one that they share from their NICs",
			f.neighbours))
	case len(f.slow) > 1:
		lines = append(lines, fmt.Sprintf("%d pairs of ranks that pass through it are slow, and none is fast", len(f.slow)))
	}
	if f.rivals != nil {
		var names []string
		for _, rival := range f.rivals {
			names = append(names, rival.String())
		}
		lines = append(lines, fmt.Sprintf("the evidence cannot tell it from %s, which would slow the same pairs", listed(names, "or")))
	}
	if nics := strings.Join(c.Layout.places[f.rank].NICs, " and "); f.scope == ofRank && f.medium == network && nics != "" {
		lines = append(lines, "the GPU is nearest to "+nics)
	}
	return append(lines, f.advice())
}

func (p part) where() string {
	switch {
	case p.isUplink:
		return "at its uplink"
	case p.medium == network:
		return "over the network"
	case p.medium == inDomain:
		return "over NVLink between hosts"
	default:
		return "within the host"
	}
}

func (p part) advice() string {
	switch {
	case p.isUplink:
		return "check the ports and the cables from the switch to its spines"
	case p.scope == ofSwitch || p.scope == ofLeaf:
		return "check the switch's ports, error counters and firmware"
	case p.scope == ofRail:
		return "check the switches of the rail, and how its NIC is set up on those hosts"
	case p.scope == ofDomain:
		return "check the domain's NVLink switches, and its fabric manager's log"
	case p.medium != network:
		return `check the NVLinks with "nvidia-smi nvlink -s", and the GPUs' clocks`
	case p.scope == ofLink:
		return "check the route between the two"
	case p.scope == ofRank:
		return "check the GPU, its nearest NIC, and that NIC's cable and port on the switch"
	default:
		return "check the host's NICs, their cables, and GPUDirect"
	}
}

// describeTime gives the probe's time, its peers' and the limit.
func describeTime(p *probe) string {
	who := fmt.Sprintf("ranks %d and %d take", p.ranks[0], p.ranks[1])
	if p.kind != "" {
		who = fmt.Sprintf("its %d ranks together take", len(p.ranks))
	}
	ratio := float64(p.best) / float64(max(p.class.standard, 1))
	return fmt.Sprintf("%s %.0f us at best, %.1f times the %.0f us of their peers, and up to %.0f us is allowed",
		who, microseconds(p.best), ratio, microseconds(p.class.standard), microseconds(p.class.limit))
}
