package compare

import (
	"fmt"
	"slices"
)

// single is one figure, on each machine that has it.
type single struct {
	readings []reading
	// slowOn has those where it fell beyond the tolerance, and cliffOn those where its twin did too, and both beyond the noise.
	slowOn, cliffOn spots
}

func (t *stepTally) addFigures(before, after *run) {
	m := match(before.figures, after.figures)
	if len(before.hosts) != len(after.hosts) && len(before.hosts) > 0 && len(m.both.keys) > 0 {
		const format = "%s and %s are of different numbers of hosts, so none of their bandwidths are alike"
		t.comparison.note(fmt.Sprintf(format, before.Path, after.Path))
		m = &matching{lost: before.figures, gained: after.figures}
	}
	t.addUnmatched(after, m)

	noise := jitterOf(m)
	isSlow := map[band]bool{}
	for b, samples := range m.bands.all() {
		found := readingOf(*samples)
		tolerance := t.limitOn(b.series)
		direction := found.typical.direction(max(tolerance, noise.limit(b.series, len(*samples))))
		if direction == Same && found.typical.direction(tolerance) == Slower {
			direction = Unsure
		}
		t.addBand(after, b, found, direction)
		isSlow[b] = direction == Slower
	}
	for key, s := range m.both.all() {
		if slices.ContainsFunc(key.Value().bands(), func(b band) bool { return isSlow[b] }) {
			continue
		}
		one := t.singles.at(key)
		one.readings = append(one.readings, reading{typical: *s, best: *s})
		if s.direction(t.limitOn(key.Value().series)) != Slower {
			continue
		}
		one.slowOn.add(spot{run: after})
		if t.isCliff(key.Value(), *s, m, noise) {
			one.cliffOn.add(spot{run: after})
		}
	}
}

// isCliff reports whether a collective fell both in place and out of place at one size that is not small, as where a library's tuning has changed.
func (t *stepTally) isCliff(key figureKey, s sample, m *matching, noise jitter) bool {
	twin := m.both.values[key.twin()]
	if twin == nil || key.series.Value().sizes == smallSizes {
		return false
	}
	both := []sample{s, *twin}
	return middle(both).direction(max(t.limitOn(key.series), noise.limit(key.series, len(both)))) == Slower
}

// judgeSingles returns the figures that fell on most machines, though their bands did not. Only a cliff is sure to be slower.
func (t *stepTally) judgeSingles() []Shift {
	var shifts []Shift
	for handle, one := range t.singles.all() {
		key := handle.Value()
		w := key.series.Value().world
		switch half := len(one.readings) / 2; {
		case len(one.cliffOn) > half:
			for _, place := range one.cliffOn {
				t.findSlower(place)
			}
			shifts = append(shifts, t.shiftOf(w, key.what(), Slower, one.readings, one.cliffOn))
		case len(one.slowOn) > half:
			shifts = append(shifts, t.shiftOf(w, key.what(), Unsure, one.readings, one.slowOn))
		}
	}
	return shifts
}
