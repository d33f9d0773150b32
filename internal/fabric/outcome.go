package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

// Outcome is what a [Comparison] has found. The zero Outcome is that of one that was not made.
type Outcome struct {
	// Groups lack only their backend, and whether that is a mock.
	Groups []report.Group
	// Suspects lack only their GPUs. The first evidence of each is what is too slow about it, and the last is what to do next.
	Suspects []report.Suspect
	// Unblamed describes what is slow and accuses nobody, and NotCompared what had no peer.
	Unblamed, NotCompared []string

	layout *Layout
	// isBehindSlowPart has the ranks that a slow rail, domain or switch serves.
	isBehindSlowPart map[int]bool
}

// Explains reports whether a slow part of the fabric may lie between two ranks, so that their time says nothing of either.
func (o Outcome) Explains(a, b int) bool {
	return (o.isBehindSlowPart[a] || o.isBehindSlowPart[b]) && o.layout.hostOf(a) != o.layout.hostOf(b)
}

func (c *comparer) outcome(leads []lead) Outcome {
	o := Outcome{layout: c.Layout, isBehindSlowPart: map[int]bool{}, NotCompared: c.notCompared()}
	for _, group := range c.groups {
		o.Groups = append(o.Groups, c.figureOf(group))
	}
	confirmed := slices.DeleteFunc(slices.Clone(leads), func(l lead) bool { return !l.isConfirmed() })
	if unsure := len(leads) - len(confirmed); unsure > 0 {
		o.Unblamed = append(o.Unblamed, fmt.Sprintf("%d parts of the fabric seem slow, and could not be timed often enough to be sure", unsure))
	}
	slices.SortStableFunc(confirmed, func(a, b lead) int { return cmp.Compare(a.ranks[0], b.ranks[0]) })
	findings := c.mergeNeighbours(confirmed)

	rails := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !f.isWholeRail() })
	areRailsByDesign := c.mayBeByDesign(rails)
	if areRailsByDesign {
		o.Unblamed = append(o.Unblamed, fmt.Sprintf(
			"%d of %d rails are slower than the rest, as where only some GPUs are near a NIC, so none is accused: %s",
			len(rails), len(c.Layout.names[Rail]), describeTime(rails[0].leastSlow())))
	}
	for _, f := range findings {
		suspect := c.suspectOf(f)
		if suspect.IsOfFabric() {
			for _, rank := range f.ranks {
				o.isBehindSlowPart[rank] = true
			}
		}
		if !areRailsByDesign || !f.isWholeRail() {
			o.Suspects = append(o.Suspects, suspect)
		}
	}
	return o
}

// mayBeByDesign reports whether those rails may be slow because only some GPUs are near a NIC. They must be half of the rails or more,
// on hosts that have fewer NICs than GPUs. Where the NICs are not known, one slow rail is a fault even so.
func (c *comparer) mayBeByDesign(rails []finding) bool {
	if len(rails) == 0 || 2*len(rails) < len(c.Layout.names[Rail]) {
		return false
	}
	ranks := c.Layout.members[Host][c.Layout.hostOf(rails[0].ranks[0])]
	nics := map[string]bool{}
	for _, rank := range ranks {
		for _, name := range c.Layout.places[rank].NICs {
			nics[name] = true
		}
	}
	if len(nics) == 0 {
		return len(rails) > 1
	}
	return len(nics) < len(ranks)
}

func (c *comparer) figureOf(group *probe) report.Group {
	size := len(group.ranks)
	busBW := func(took time.Duration) float64 {
		return perf.GBps(c.Bytes, took) * 2 * float64(size-1) / float64(size)
	}
	figure := report.Group{
		Ranks: len(c.Layout.places),
		Kind:  string(group.kind),
		Name:  group.name,
		Hosts: hostlist.Format(c.Layout.hostsOf(group.ranks)),
		Size:  size,
		Bytes: int64(c.Bytes),
		Time:  microseconds(group.best),
		BusBW: busBW(group.best),
		Slow:  group.isSlow(),
	}
	if len(group.class.probes) > 1 {
		figure.PeerBusBW = busBW(group.class.standard)
	}
	return figure
}

// notCompared says which groups were timed and had no peer.
func (c *comparer) notCompared() []string {
	var remarks []string
	for _, kind := range Kinds {
		var names []string
		for _, group := range c.groups {
			if group.kind == kind && len(group.class.probes) == 1 {
				names = append(names, group.name)
			}
		}
		if names != nil {
			remarks = append(remarks, fmt.Sprintf("no other %[1]s has the size and the shape of %[1]s %[2]s, so that is not compared as a whole",
				kind, listed(names, "or")))
		}
	}
	if slices.Contains(c.Kinds, Switch) && len(c.Layout.names[Switch]) == 2 {
		remarks = append(remarks, "with two switches, their uplinks have nothing to be compared with")
	}
	return remarks
}

// listed gives the first few of the names, as in "a, b or c".
func listed(names []string, conjunction string) string {
	const most = 4
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), fmt.Sprint(len(names)-most+1, " more"))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return fmt.Sprint(strings.Join(names[:last], ", "), " ", conjunction, " ", names[last])
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
