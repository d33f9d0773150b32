package fabric

import (
	"math"
	"slices"
	"time"
)

const (
	// leadTimings is how often a slow part is timed, among up to maxWitnesses of its probes, before it is accused.
	// Each time that a control is slow adds as many again.
	leadTimings  = 12
	maxWitnesses = 3
	// maxRounds bounds the timing again.
	maxRounds = 100
	// maxNarrowed is the size of the largest slow group whose pairs are all timed, to find what is slow within it.
	maxNarrowed = 16
)

// Comparison says what to time, and how.
type Comparison struct {
	Layout *Layout
	Kinds  []Kind
	// Measure times an all-reduce of Bytes on each of the sets of ranks, side by side. They are disjoint, and each is in order.
	Measure func(sets [][]int) []time.Duration
	Bytes   int
	// Limit is the longest that an all-reduce may take whose peers take the standard time.
	Limit func(standard time.Duration) time.Duration
}

// comparer is a comparison as it runs.
type comparer struct {
	Comparison
	groups, pairs []*probe
	isPaired      map[[2]int]bool
	parts         map[part]*usedPart
	classes       map[shape]*class
	// narrowed are the groups that have stayed slow for no known reason.
	narrowed []*probe
}

// Run times the groups and the pairs that tell their parts apart. It times again what is slow, until that is fast enough
// or has been slow too often for noise while its fastest peer was not. The number of rounds does not grow with the job.
func (c Comparison) Run() Outcome {
	r := &comparer{Comparison: c, isPaired: map[[2]int]bool{}, parts: map[part]*usedPart{}, classes: map[shape]*class{}}
	for _, kind := range Kinds {
		if slices.Contains(c.Kinds, kind) {
			r.timeGroups(kind)
		}
	}
	if slices.ContainsFunc(c.Kinds, func(kind Kind) bool { return kind != Host }) {
		r.timePairs(c.Layout.probePairs())
	}
	leads := r.confirmLeads()
	if r.narrow(leads) {
		leads = r.confirmLeads()
	}
	return r.outcome(leads)
}

func (c *comparer) timeGroups(kind Kind) {
	var groups []*probe
	for _, name := range c.Layout.timable(kind) {
		ranks := c.Layout.members[kind][name]
		group := c.newProbe(ranks, c.Layout.shapeOfGroup(kind, ranks))
		group.kind = kind
		group.name = name
		groups = append(groups, group)
	}
	c.groups = append(c.groups, groups...)
	c.timeFirst(groups)
}

// timePairs leaves out those that have been timed.
func (c *comparer) timePairs(sets [][]int) {
	var pairs []*probe
	for _, ranks := range sets {
		if c.isPaired[[2]int(ranks)] {
			continue
		}
		c.isPaired[[2]int(ranks)] = true
		pair := c.newProbe(ranks, c.Layout.shapeOfPair(ranks[0], ranks[1]))
		for _, used := range pair.parts {
			used.pairs = append(used.pairs, pair)
		}
		pairs = append(pairs, pair)
	}
	c.pairs = append(c.pairs, pairs...)
	c.timeFirst(pairs)
}

func (c *comparer) newProbe(ranks []int, s shape) *probe {
	if c.classes[s] == nil {
		c.classes[s] = &class{shape: s}
	}
	p := &probe{ranks: ranks, class: c.classes[s], best: math.MaxInt64}
	p.class.probes = append(p.class.probes, p)
	for _, each := range c.Layout.partsOf(ranks) {
		if c.parts[each] == nil {
			c.parts[each] = &usedPart{part: each, number: len(c.parts), best: math.MaxInt64}
		}
		p.parts = append(p.parts, c.parts[each])
	}
	return p
}

// timeFirst times new probes, in as many rounds as that takes.
func (c *comparer) timeFirst(probes []*probe) {
	for len(probes) > 0 {
		var round []*probe
		round, probes = firstRound(probes)
		for i, took := range c.time(round) {
			round[i].first = took
		}
	}
	for _, each := range c.classes {
		each.takeFirstTimes()
		each.setLimit(c.Limit)
	}
}

// time takes disjoint probes, and returns their times.
func (c *comparer) time(round []*probe) []time.Duration {
	if len(round) == 0 {
		return nil
	}
	sets := make([][]int, len(round))
	for i, p := range round {
		sets[i] = p.ranks
	}
	times := c.Measure(sets)
	for i, p := range round {
		p.timings++
		p.best = min(p.best, times[i])
		if p.kind != "" { // a whole group may have ways round a slow part, and so clears none
			continue
		}
		for _, used := range p.parts {
			used.best = min(used.best, p.best)
		}
	}
	return times
}

// confirmLeads times the leads again, and returns those that stand.
func (c *comparer) confirmLeads() []lead {
	leads := c.explain()
	for range maxRounds {
		var witnesses, controls []*probe
		for _, l := range leads {
			moreWitnesses, moreControls := l.wanted()
			witnesses = append(witnesses, moreWitnesses...)
			controls = append(controls, moreControls...)
		}
		if len(witnesses)+len(controls) == 0 {
			break
		}
		round, _ := firstRound(witnesses)
		c.time(round)
		c.timeControls(controls)
		leads = c.explain()
	}
	return leads
}

func (c *comparer) timeControls(controls []*probe) {
	round, _ := firstRound(controls)
	for i, took := range c.time(round) {
		peers := round[i].class
		if took > peers.limit {
			peers.slowControls++
		}
		peers.controls = append(peers.controls, took)
		peers.setLimit(c.Limit)
	}
}

// narrow times every pair within the groups that are slow for no known reason, and within their peers, if they are small.
// It reports whether there were any such groups.
func (c *comparer) narrow(leads []lead) bool {
	var sets [][]int
	isDone := map[*class]bool{}
	for _, l := range leads {
		group := l.slow[0]
		if group.kind == "" || !l.isConfirmed() {
			continue
		}
		c.narrowed = append(c.narrowed, group)
		if len(group.ranks) > maxNarrowed || isDone[group.class] {
			continue
		}
		isDone[group.class] = true
		for _, peer := range group.class.probes {
			sets = append(sets, everyPair(peer.ranks)...)
		}
	}
	c.timePairs(sets)
	return c.narrowed != nil
}
