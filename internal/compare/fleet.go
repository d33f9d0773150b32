package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/verdict"
)

// leastFleet is the fewest machines of which one can stand out.
const leastFleet = 3

// compareFleet sets each run against what is usual among the machines of its kind.
func (c *Comparison) compareFleet(runs []*run) {
	kinds := partition.By(runs, func(r *run) string { return r.kind })
	slices.SortStableFunc(kinds, func(a, b []*run) int { return cmp.Compare(len(b), len(a)) })
	var outliers spots
	for _, alike := range kinds {
		t := fleetTally{tally: tally{comparison: c, reference: "the fleet"}}
		c.Fleets = append(c.Fleets, t.compare(alike))
		outliers = append(outliers, t.outlying...)
	}
	c.Outliers = hostlist.Format(outliers.hostNames())
}

// fleetTally gathers how the runs of one kind of machine differ from each other.
type fleetTally struct {
	tally
	outliers []Outlier
	outlying spots
}

func (t *fleetTally) compare(runs []*run) Fleet {
	var ofRuns []facts
	for _, r := range runs {
		ofRuns = append(ofRuns, r.facts)
	}
	ofRun := usualFacts(ofRuns)
	ofHost := usualHost(runs...)
	medians := medianFigures(runs, max(leastFleet, len(runs)/2+1))
	spreads := spreadsOf(runs, medians)

	for _, r := range runs {
		t.runs.add(spot{run: r})
		t.addChanges(changesOf(ofRun, r.facts), spot{run: r})
		for _, h := range r.hosts {
			t.addChanges(changesOf(ofHost, h.facts), spot{run: r, host: h.name})
		}
		m := match(medians, r.figures)
		t.addUnmatched(r, m)
		t.addBands(r, m, spreads)
		t.findPeerless(r, m, len(runs))
	}
	slices.SortStableFunc(t.outliers, func(a, b Outlier) int { return cmp.Compare(a.Percent, b.Percent) })
	return Fleet{
		Machine:     runs[0].kind,
		Size:        len(runs),
		Usual:       versionsIn(slices.Concat(ofRun, ofHost)),
		Differences: t.differences(nil),
		Outliers:    t.outliers,
	}
}

func versionsIn(all facts) []Version {
	var versions []Version
	for _, handle := range all {
		if f := handle.Value(); f.kind == ToolKind || f.kind.isRelease() {
			versions = append(versions, Version{Name: f.name, Value: f.value})
		}
	}
	return versions
}

// addBands makes an outlier of a run that is behind the fleet in some band, both by more than the tolerance and by far more than the fleet varies.
func (t *fleetTally) addBands(r *run, m *matching, spreads map[band]float64) {
	var slowOn spots
	var worst Outlier
	slowBands := 0
	for b, samples := range m.bands.all() {
		found := readingOf(*samples)
		direction := found.typical.direction(max(t.limitOn(b.series), deviations*spreads[b]))
		t.addBand(r, b, found, direction)
		if direction != Slower {
			continue
		}
		slowBands++
		slowOn.add(r.spotOf(b))
		if found.typical.percent() < worst.Percent {
			s := b.series.Value()
			w := s.world
			worst = Outlier{World: w.String(), What: s.what(), Usual: found.best.from, GBps: found.best.to, Percent: found.typical.percent()}
			if parts := describeParts(s, map[band]bool{b: true}); parts != "" {
				worst.What += ", " + parts
			}
		}
	}
	if slowBands == 0 {
		return
	}
	slowOn = narrowest(slowOn)
	worst.Where = slowOn.where()
	worst.Others = slowBands - 1
	t.outliers = append(t.outliers, worst)
	t.outlying = append(t.outlying, slowOn...)
}

// narrowest leaves the whole job out of a run's spots if some name a host, since one slow host slows a collective of all.
func narrowest(places spots) spots {
	hosts := slices.DeleteFunc(slices.Clone(places), func(place spot) bool { return place.host == "" })
	if len(hosts) == 0 {
		return places
	}
	return hosts
}

// findPeerless records a run that has passed, and that nothing could be held against.
func (t *fleetTally) findPeerless(r *run, m *matching, fleetSize int) {
	switch {
	case r.hasEarlier || r.status != verdict.Pass: // its own step or its own verdict says more
	case fleetSize == 1:
		t.comparison.find(notChecked(fmt.Sprintf("no other machine has %s, so it was compared with none", r.kind)), spot{run: r})
	case len(m.gained) > 0 && len(m.both.keys) == 0 && len(m.lost) == 0:
		const format = "its bandwidths were not judged: that takes %d machines with figures alike, and most of their kind"
		t.comparison.find(notChecked(fmt.Sprintf(format, leastFleet)), spot{run: r})
	}
}
