package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Group is the bandwidth within one part of the fabric, which was timed beside the others of its kind.
type Group struct {
	Backend string `json:"backend"`
	// Ranks is the size of the world that the group is a part of.
	Ranks int `json:"ranks"`
	// Kind is "host", "rail", "domain" or "switch", and Name tells the group from others of its kind.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Hosts is a Slurm host list, and Size the number of the group's own ranks.
	Hosts string `json:"hosts"`
	Size  int    `json:"size"`
	// Time is that of an all-reduce of Bytes, in microseconds, and BusBW its bandwidth, in 1e9 bytes a second.
	Bytes int64   `json:"bytes"`
	Time  float64 `json:"time_us"`
	BusBW float64 `json:"busbw_gbps"`
	// PeerBusBW is what the groups of its size and shape are held against. It is 0 if there is no other.
	PeerBusBW float64 `json:"peer_busbw_gbps,omitempty"`
	// Slow means that it is too slow beside those. The cause may be a small part of it: see the suspects.
	Slow bool `json:"slow,omitempty"`
	Mock bool `json:"mock"`
}

// Percent is the group's bandwidth as a share of its peers'. One that has none is its own standard.
func (g Group) Percent() float64 {
	if g.PeerBusBW <= 0 {
		return 100
	}
	return 100 * g.BusBW / g.PeerBusBW
}

// ShortHosts is as much of the list of hosts as fits in a row of a table.
func (g Group) ShortHosts() string {
	const most = 60
	if len(g.Hosts) <= most {
		return g.Hosts
	}
	return strings.ToValidUTF8(g.Hosts[:most], "") + "..."
}

// GroupSet is the groups of one kind in one world.
type GroupSet struct {
	All []Group
	// Listed are all of them or, if those are too many for a table, the slowest beside their peers.
	Listed []Group
}

// maxListedGroups is the most rows of a table of groups.
const maxListedGroups = 16

// GroupSets divides groups, in which those of one kind and world follow each other.
func GroupSets(groups []Group) []GroupSet {
	var sets []GroupSet
	for len(groups) > 0 {
		first := groups[0]
		count := slices.IndexFunc(groups, func(g Group) bool {
			return g.Backend != first.Backend || g.Ranks != first.Ranks || g.Kind != first.Kind
		})
		if count < 0 {
			count = len(groups)
		}
		set := GroupSet{All: groups[:count], Listed: groups[:count]}
		if count > maxListedGroups {
			byPercent := func(a, b Group) int { return cmp.Compare(a.Percent(), b.Percent()) }
			set.Listed = slices.SortedStableFunc(slices.Values(set.All), byPercent)[:maxListedGroups]
		}
		sets = append(sets, set)
		groups = groups[count:]
	}
	return sets
}

// GroupSets divides the report's groups, for its page.
func (r *Report) GroupSets() []GroupSet { return GroupSets(r.Groups) }

// Summary says in one line how many the groups are, and how fast.
func (s GroupSet) Summary() string {
	var figures []float64
	slow := 0
	for _, group := range s.All {
		figures = append(figures, group.BusBW)
		if group.Slow {
			slow++
		}
	}
	slices.Sort(figures)
	text := fmt.Sprintf("by %s: %d timed, %d slow; bus GB/s: least %.2f, median %.2f, most %.2f",
		s.All[0].Kind, len(figures), slow, figures[0], figures[len(figures)/2], figures[len(figures)-1])
	if s.IsAbridged() {
		text += fmt.Sprintf("; the %d slowest beside their peers follow", len(s.Listed))
	}
	return text
}

// IsAbridged reports whether only some of the groups are listed.
func (s GroupSet) IsAbridged() bool { return len(s.Listed) < len(s.All) }
