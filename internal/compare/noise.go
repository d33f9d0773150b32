package compare

import (
	"math"
	"unique"

	"github.com/allcheck/allcheck/internal/partition"
)

const (
	// deviations is how many standard deviations a bandwidth must move by, for chance to be ruled out.
	deviations = 6
	// deviationsPerMAD turns a median absolute deviation into the standard deviation of a normal distribution.
	deviationsPerMAD = 1.4826
	// leastTwins is the fewest sizes from which the noise of two runs can be told.
	leastTwins = 8
)

// kin returns what is common to series that are about equally noisy: the collectives of a world in one range of sizes, or else a series alone.
func (s series) kin() series {
	if s.source == fromFigures {
		return series{world: s.world, sizes: s.sizes}
	}
	return s
}

// twin returns the key of the same collective in the other placement.
func (k figureKey) twin() unique.Handle[figureKey] {
	k.inPlace = !k.inPlace
	return unique.Make(k)
}

// jitter has, by [series.kin], the standard deviation of one figure's shift between two runs. It lacks what cannot be told.
type jitter map[series]float64

// jitterOf takes that from how far apart the shifts in place and out of place are. A real change moves both, and so does not pass for noise.
func jitterOf(m *matching) jitter {
	gaps := map[series][]float64{}
	for handle, s := range m.both.all() {
		key := handle.Value()
		if !key.inPlace {
			continue
		}
		if twin := m.both.values[key.twin()]; twin != nil {
			kin := key.series.Value().kin()
			gaps[kin] = append(gaps[kin], math.Abs(s.shift()-twin.shift()))
		}
	}
	j := jitter{}
	for kin, ofKin := range gaps {
		if len(ofKin) >= leastTwins {
			j[kin] = deviationsPerMAD * median(ofKin) / math.Sqrt2
		}
	}
	return j
}

// limit returns the shift that chance does not give to so many figures of the series together.
func (j jitter) limit(s unique.Handle[series], figures int) float64 {
	return deviations * j[s.Value().kin()] / math.Sqrt(float64(figures))
}

// spreadsOf returns the standard deviation of each band's shift among the runs of a fleet. It is taken from their
// median absolute deviation, so that the outliers do not widen it.
func spreadsOf(runs []*run, medians []figure) map[band]float64 {
	var distances folding[band, []float64]
	for _, r := range runs {
		for b, samples := range match(medians, r.figures).bands.all() {
			var shifts []float64
			for _, s := range *samples {
				shifts = append(shifts, s.shift())
			}
			*distances.at(b) = append(*distances.at(b), math.Abs(median(shifts)))
		}
	}
	spreads := map[band]float64{}
	for _, kin := range partition.By(distances.keys, func(b band) series { return b.series.Value().kin() }) {
		var ofKin []float64
		for _, b := range kin {
			ofKin = append(ofKin, deviationsPerMAD*median(*distances.at(b)))
		}
		// Among the many bands of a small fleet, some are always close by chance.
		least := median(ofKin)
		for i, b := range kin {
			spreads[b] = max(ofKin[i], least)
		}
	}
	return spreads
}
