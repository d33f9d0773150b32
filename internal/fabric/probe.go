package fabric

import (
	"cmp"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/perf"
)

// probe is some ranks that are timed together: a whole group, or a pair.
type probe struct {
	// ranks are in order.
	ranks []int
	// kind and name are those of a whole group. A pair has neither.
	kind  Kind
	name  string
	parts []*usedPart
	class *class

	// first and best are among its timings. Noise only ever adds to a time.
	first, best time.Duration
	timings     int
}

func (p *probe) isSlow() bool { return p.best > p.class.limit }

func (p *probe) has(rank int) bool {
	_, found := slices.BinarySearch(p.ranks, rank)
	return found
}

// usedPart is a part with the pairs that pass through it.
type usedPart struct {
	part
	// number is the order in which the parts were met.
	number int
	pairs  []*probe
	// best is the least time of any of those. The part is at least that fast.
	best time.Duration
}

// shape is equal for probes that should be equally fast.
type shape struct {
	// These are set for a whole group, whose time depends on how many it has of each.
	kind                            Kind
	ranks, hosts, islands, switches int

	// These are set for a pair.
	medium                      medium
	leavesSwitch, isAcrossRails bool
	// rails are those of a pair within a host. Its GPUs need not be all linked alike, but the same two are on every host.
	rails [2]int
}

func (l *Layout) shapeOfGroup(kind Kind, ranks []int) shape {
	return shape{
		kind:     kind,
		ranks:    len(ranks),
		hosts:    len(partition.By(ranks, l.hostOf)),
		islands:  len(partition.By(ranks, l.islandOf)),
		switches: len(partition.By(ranks, l.switchOf)),
	}
}

func (l *Layout) shapeOfPair(a, b int) shape {
	switch {
	case l.hostOf(a) == l.hostOf(b):
		return shape{medium: inHost, rails: [2]int{l.rails[a], l.rails[b]}}
	case l.islandOf(a) == l.islandOf(b):
		return shape{medium: inDomain}
	default:
		isBelowOne := l.switchOf(a) == l.switchOf(b) && l.switchOf(a) != ""
		return shape{medium: network, leavesSwitch: !isBelowOne, isAcrossRails: l.rails[a] != l.rails[b]}
	}
}

// class is the probes of one shape, which are each other's peers.
type class struct {
	shape
	probes []*probe
	// control is the one that was the fastest at first, and controls are its times when it was timed again beside the slow ones.
	control  *probe
	controls []time.Duration
	// slowControls counts those that were over the limit, which shows how noisy the machine is.
	slowControls int
	// initial is the lowest decile of the first times: most of the probes may be slow, and a few lucky.
	initial time.Duration
	// standard is what the probes are held against, and limit the longest that they may take.
	standard, limit time.Duration
}

// leastControls is how many times make a median that may decide an accusation.
const leastControls = 7

// takeFirstTimes is for when all its probes have been timed.
func (c *class) takeFirstTimes() {
	times := make([]time.Duration, len(c.probes))
	for i, p := range c.probes {
		times[i] = p.first
	}
	c.initial = perf.Percentile(times, 10)
	c.control = slices.MinFunc(c.probes, func(a, b *probe) int { return cmp.Compare(a.first, b.first) })
}

// setLimit lets the controls raise the standard, as they do on a machine that has become busy. They never lower it:
// a probe that is timed again has fewer others beside it than it had at first.
func (c *class) setLimit(limitFor func(standard time.Duration) time.Duration) {
	c.standard = c.initial
	if len(c.controls) >= leastControls {
		c.standard = max(c.initial, perf.Percentile(c.controls, 50))
	}
	c.limit = limitFor(c.standard)
}
