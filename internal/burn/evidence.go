package burn

import (
	"cmp"
	"maps"
	"slices"
)

// evidence is where faults of one sort have shown: each group holds the ranks of which any one, alone, could have caused what was seen.
// It has the first account of each. The groups come from a fixed set, so it does not grow with time.
type evidence map[Group]string

func (e evidence) add(group Group, account string) {
	if _, isKnown := e[group]; !isKnown {
		e[group] = account
	}
}

// inOrder puts the smaller groups first, since they say more.
func (e evidence) inOrder() []Group {
	return slices.SortedFunc(maps.Keys(e), func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.First, b.First), cmp.Compare(a.Stride, b.Stride))
	})
}

func (e evidence) accountsOf(groups []Group) []string {
	accounts := make([]string, len(groups))
	for i, group := range groups {
		accounts[i] = e[group]
	}
	return accounts
}

// lead is groups that overlap, and so may have one cause.
type lead struct {
	groups []Group
	// common are the ranks that are in all of them. One is a culprit. With none, no single rank explains them.
	common []int
}

func (l lead) hasCulprit() bool { return len(l.common) == 1 }

// leads returns one for each rank that is a group by itself, and then those of the groups that these ranks do not explain.
// A group of the whole world, which has so many ranks, counts only if there is no other: it would join all leads into one.
func (e evidence) leads(world int) []lead {
	var leads []lead
	var open []Group
	isCulprit := map[int]bool{}
	for _, group := range e.inOrder() {
		switch {
		case group.Size == 1:
			isCulprit[group.First] = true
			leads = append(leads, lead{groups: []Group{group}, common: group.ranks()})
		case group.Size == world && len(e) > 1:
		case !slices.ContainsFunc(group.ranks(), func(rank int) bool { return isCulprit[rank] }):
			open = append(open, group)
		}
	}
	for _, groups := range overlapping(open) {
		common := groups[0].ranks()
		for _, group := range groups[1:] {
			common = slices.DeleteFunc(common, func(rank int) bool { return !group.has(rank) })
		}
		leads = append(leads, lead{groups: groups, common: common})
	}
	return leads
}

// overlapping divides the groups into sets, of which no two share a rank.
func overlapping(groups []Group) [][]Group {
	byRank := map[int][]Group{}
	for _, group := range groups {
		for _, rank := range group.ranks() {
			byRank[rank] = append(byRank[rank], group)
		}
	}
	var sets [][]Group
	isTaken := map[Group]bool{}
	for _, start := range groups {
		if isTaken[start] {
			continue
		}
		isTaken[start] = true
		set := []Group{start}
		for next := 0; next < len(set); next++ {
			for _, rank := range set[next].ranks() {
				for _, other := range byRank[rank] {
					if !isTaken[other] {
						isTaken[other] = true
						set = append(set, other)
					}
				}
			}
		}
		sets = append(sets, set)
	}
	return sets
}
