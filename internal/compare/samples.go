package compare

import (
	"cmp"
	"math"
	"slices"
	"unique"
)

// sample is a bandwidth beside its reference. Both are positive.
type sample struct{ from, to float64 }

// shift is the logarithm of their ratio, so that half as fast and twice as fast are equally far from 0.
func (s sample) shift() float64 { return math.Log(s.to) - math.Log(s.from) }

func (s sample) percent() float64 { return min(100*(s.to/s.from-1), math.MaxFloat64) }

func compareShifts(a, b sample) int { return cmp.Compare(a.shift(), b.shift()) }

// direction says whether the sample has moved by more than limit, which is a shift.
func (s sample) direction(limit float64) Direction {
	switch {
	case s.shift() < -limit:
		return Slower
	case s.shift() > limit:
		return Faster
	default:
		return Same
	}
}

// limitOf gives a tolerance in percent as a shift. A figure that is exactly at the tolerance is within it, however that rounds.
func limitOf(tolerance float64) float64 {
	const rounding = 1e-12
	return -math.Log(1-tolerance/100) + rounding
}

// middle returns the median sample, of which there must be one. Of two in the middle it takes that which has moved less,
// so it is beyond a limit only if over half of the samples are.
func middle(samples []sample) sample {
	sorted := slices.SortedFunc(slices.Values(samples), compareShifts)
	lower := sorted[(len(sorted)-1)/2]
	upper := sorted[len(sorted)/2]
	if math.Abs(lower.shift()) < math.Abs(upper.shift()) {
		return lower
	}
	return upper
}

// reading is what the samples of one band come to.
type reading struct {
	// typical is their [middle], by which the band is judged. best has the highest bandwidth of each side, by which people know it.
	typical, best sample
}

func readingOf(samples []sample) reading {
	r := reading{typical: middle(samples)}
	for _, s := range samples {
		r.best.from = max(r.best.from, s.from)
		r.best.to = max(r.best.to, s.to)
	}
	return r
}

// median returns that of at least one value.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	lower := sorted[(len(sorted)-1)/2]
	upper := sorted[len(sorted)/2]
	return lower + (upper-lower)/2
}

// medianFigures returns the median of each figure that at least so many of the runs have.
func medianFigures(runs []*run, least int) []figure {
	var values folding[unique.Handle[figureKey], []float64]
	for _, r := range runs {
		for _, f := range r.figures {
			gathered := values.at(f.key)
			*gathered = append(*gathered, f.gbps)
		}
	}
	var medians []figure
	for key, gathered := range values.all() {
		if len(*gathered) >= least {
			medians = append(medians, figure{key: key, gbps: median(*gathered)})
		}
	}
	return medians
}

// matching is a run's figures beside those of a reference.
type matching struct {
	// both has the figures that both have, which bands has too.
	both  folding[unique.Handle[figureKey], sample]
	bands folding[band, []sample]
	// lost are only the reference's, and gained only the run's.
	lost, gained []figure
}

func match(reference, figures []figure) *matching {
	m := &matching{}
	unmatched := make(map[unique.Handle[figureKey]]float64, len(reference))
	for _, f := range reference {
		unmatched[f.key] = f.gbps
	}
	for _, f := range figures {
		from, isMatched := unmatched[f.key]
		if !isMatched {
			m.gained = append(m.gained, f)
			continue
		}
		delete(unmatched, f.key)
		s := sample{from: from, to: f.gbps}
		*m.both.at(f.key) = s
		for _, b := range f.key.Value().bands() {
			samples := m.bands.at(b)
			*samples = append(*samples, s)
		}
	}
	for _, f := range reference {
		if _, isLost := unmatched[f.key]; isLost {
			m.lost = append(m.lost, f)
		}
	}
	return m
}
