package fabric

import (
	"cmp"
	"slices"
)

// lead is a part that would explain some slow probes. It becomes a suspect if they stay slow when they are timed again.
type lead struct {
	part
	// ranks are those that it serves.
	ranks []int
	// slow are the pairs that it explains, or else one whole group that no pair explains.
	slow []*probe
	// rivals would explain the same pairs.
	rivals []part
}

// witnesses are a few of the slow probes, spread over the part.
func (l lead) witnesses() []*probe {
	count := min(len(l.slow), maxWitnesses)
	witnesses := make([]*probe, count)
	for i := range witnesses {
		witnesses[i] = l.slow[i*len(l.slow)/count]
	}
	return witnesses
}

// wanted returns what must be timed again before the lead is a suspect.
func (l lead) wanted() (witnesses, controls []*probe) {
	all := l.witnesses()
	for _, witness := range all {
		if witness.timings < (1+witness.class.slowControls)*leadTimings/len(all) {
			witnesses = append(witnesses, witness)
		}
		if len(witness.class.controls) < leastControls {
			controls = append(controls, witness.class.control)
		}
	}
	return witnesses, controls
}

func (l lead) isConfirmed() bool {
	witnesses, controls := l.wanted()
	return len(witnesses)+len(controls) == 0
}

// explanation is the leads so far.
type explanation struct {
	leads []lead
	// isLead has their parts, and isAccused the ranks of those that are a rank or a host.
	isLead    map[part]bool
	isAccused map[int]bool
}

func (e *explanation) add(l lead) {
	e.leads = append(e.leads, l)
	e.isLead[l.part] = true
	if l.scope == ofRank || l.scope == ofHost {
		for _, rank := range l.ranks {
			e.isAccused[rank] = true
		}
	}
}

func (e *explanation) hasAccusedRank(p *probe) bool {
	return slices.ContainsFunc(p.ranks, func(rank int) bool { return e.isAccused[rank] })
}

// explains reports whether a whole group passes through a lead, or has all the ranks of one.
func (e *explanation) explains(group *probe) bool {
	isWithin := func(l lead) bool {
		return !slices.ContainsFunc(l.ranks, func(rank int) bool { return !group.has(rank) })
	}
	return e.hasAccusedRank(group) ||
		slices.ContainsFunc(group.parts, func(used *usedPart) bool { return e.isLead[used.part] }) ||
		slices.ContainsFunc(e.leads, isWithin)
}

// explain accounts for the slow pairs with as few parts as it can, and then for the slow groups that those leave, smallest first.
func (c *comparer) explain() []lead {
	e := &explanation{isLead: map[part]bool{}, isAccused: map[int]bool{}}
	for over := range media {
		var slow []*probe
		for _, pair := range c.pairs {
			if pair.class.medium == over && pair.isSlow() && !e.hasAccusedRank(pair) {
				slow = append(slow, pair)
			}
		}
		for _, l := range c.cover(slow) {
			if l.scope != ofLink || c.isInNarrowedGroup(l.part) {
				e.add(l)
			}
		}
	}
	bySize := func(a, b *probe) int { return cmp.Compare(len(a.ranks), len(b.ranks)) }
	for _, group := range slices.SortedStableFunc(slices.Values(c.groups), bySize) {
		if group.isSlow() && !e.explains(group) {
			e.add(lead{part: partOfGroup(group.kind, group.name), ranks: group.ranks, slow: []*probe{group}})
		}
	}
	return e.leads
}

// isInNarrowedGroup reports whether a link would explain a slow group. Any other slow link may be so by design,
// and is left to the comparison of pairs, which sees enough of them to tell.
func (c *comparer) isInNarrowedGroup(link part) bool {
	return slices.ContainsFunc(c.narrowed, func(group *probe) bool { return group.has(link.rank) && group.has(link.peer) })
}

// candidate is a part through which no pair has been as fast as one of its slow pairs should be.
type candidate struct {
	*usedPart
	ranks []int
	slow  []*probe
}

// candidatesFor returns the likeliest first: by the slow pairs that it explains, and then by all the pairs that have failed to clear it.
// Where those are equal the wider part comes first, since it holds the narrower ones and puts no host out of service.
func (c *comparer) candidatesFor(slow []*probe) []*candidate {
	var all []*candidate
	byPart := map[*usedPart]*candidate{}
	for _, pair := range slow {
		for _, used := range pair.parts {
			if used.best > pair.class.limit && byPart[used] == nil {
				byPart[used] = &candidate{usedPart: used, ranks: c.Layout.ranksOf(used.part)}
				all = append(all, byPart[used])
			}
		}
	}
	for _, pair := range slow {
		for _, used := range pair.parts {
			if k := byPart[used]; k != nil {
				k.slow = append(k.slow, pair)
			}
		}
	}
	slices.SortFunc(all, func(a, b *candidate) int {
		return cmp.Or(len(b.slow)-len(a.slow), len(b.pairs)-len(a.pairs), len(b.ranks)-len(a.ranks), int(a.scope-b.scope), a.number-b.number)
	})
	return all
}

// cover chooses the parts that explain slow pairs of one medium. A pair across rails may be slow by design, so it needs no explaining.
func (c *comparer) cover(slow []*probe) []lead {
	// coverers counts the chosen parts that explain each pair.
	coverers := map[*probe]int{}
	count := func(pairs []*probe, change int) {
		for _, pair := range pairs {
			coverers[pair] += change
		}
	}
	hasPairWith := func(k *candidate, others int) bool {
		return slices.ContainsFunc(k.slow, func(pair *probe) bool { return coverers[pair] == others && !pair.class.isAcrossRails })
	}
	candidates := c.candidatesFor(slow)
	var chosen []*candidate
	for _, k := range candidates {
		if hasPairWith(k, 0) {
			chosen = append(chosen, k)
			count(k.slow, 1)
		}
	}

	byFirstPair := map[*probe][]*candidate{}
	for _, k := range candidates {
		byFirstPair[k.slow[0]] = append(byFirstPair[k.slow[0]], k)
	}
	var leads []lead
	for _, k := range slices.Backward(chosen) {
		if !hasPairWith(k, 1) { // later choices explain all that it does
			count(k.slow, -1)
			continue
		}
		l := lead{part: k.part, ranks: k.ranks, slow: k.slow}
		for _, other := range byFirstPair[k.slow[0]] {
			if other != k && slices.Equal(other.slow, k.slow) {
				l.rivals = append(l.rivals, other.part)
			}
		}
		leads = append(leads, l)
	}
	return leads
}
