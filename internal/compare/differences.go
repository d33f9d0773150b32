package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

// tally gathers how some runs differ from their references, and folds what several have in common.
type tally struct {
	comparison *Comparison
	// reference names those in a finding, as in "the earlier report".
	reference string
	runs      spots
	changes   folding[change, spots]
	shifts    folding[shiftKey, shiftTally]
	unmatched folding[unmatchedKey, spots]
}

type shiftKey struct {
	series    unique.Handle[series]
	direction Direction
}

// shiftTally is the bands of one series that took one direction.
type shiftTally struct {
	readings []reading
	spots    spots
	bands    map[band]bool
}

type unmatchedKey struct {
	world world
	// calls has a line for each.
	calls  string
	isLost bool
}

func (t *tally) addBand(r *run, b band, found reading, direction Direction) {
	shifts := t.shifts.at(shiftKey{series: b.series, direction: direction})
	shifts.readings = append(shifts.readings, found)
	shifts.spots.add(r.spotOf(b))
	if shifts.bands == nil {
		shifts.bands = map[band]bool{}
	}
	shifts.bands[b] = true
	if direction == Slower {
		t.findSlower(r.spotOf(b))
	}
}

// limitOn returns the tolerance of a series, as a shift.
func (t *tally) limitOn(s unique.Handle[series]) float64 {
	return limitOf(t.comparison.options.toleranceOn(s.Value().world))
}

func (t *tally) findSlower(place spot) {
	place.run.isSlow = true
	t.comparison.find(unfit("slower than "+t.reference), place)
}

// addUnmatched takes the figures that only one side has.
func (t *tally) addUnmatched(r *run, m *matching) {
	t.addOneSide(r, m.lost, true)
	t.addOneSide(r, m.gained, false)
	if len(m.lost) > 0 && r.status == verdict.Pass {
		t.comparison.find(notChecked(fmt.Sprintf("some bandwidths of %s have none like them to be compared with", t.reference)), spot{run: r})
	}
}

func (t *tally) addOneSide(r *run, figures []figure, isLost bool) {
	seriesOf := func(f figure) series { return f.key.Value().series.Value() }
	for _, ofWorld := range partition.By(figures, func(f figure) world { return seriesOf(f).world }) {
		var calls []string
		for _, ofCall := range partition.By(ofWorld, func(f figure) string { return seriesOf(f).timed() }) {
			calls = append(calls, seriesOf(ofCall[0]).timed())
		}
		slices.Sort(calls)
		t.unmatched.at(unmatchedKey{world: seriesOf(ofWorld[0]).world, calls: strings.Join(calls, "\n"), isLost: isLost}).add(spot{run: r})
	}
}

// differences returns what was gathered, with any further shifts among its own.
func (t *tally) differences(further []Shift) Differences {
	d := Differences{Where: t.runs.where(), Changes: t.foldedChanges()}
	for key, shifts := range t.shifts.all() {
		s := key.series.Value()
		shift := t.shiftOf(s.world, s.what(), key.direction, shifts.readings, shifts.spots)
		if key.direction != Same {
			shift.Parts = describeParts(s, shifts.bands)
		}
		d.Bandwidth = append(d.Bandwidth, shift)
	}
	d.Bandwidth = append(d.Bandwidth, further...)
	order := []Direction{Slower, Unsure, Faster, Same}
	slices.SortStableFunc(d.Bandwidth, func(a, b Shift) int {
		return cmp.Compare(slices.Index(order, a.Direction), slices.Index(order, b.Direction))
	})
	for key, places := range t.unmatched.all() {
		d.Unmatched = append(d.Unmatched, Unmatched{
			World: key.world.String(), Calls: strings.Split(key.calls, "\n"), IsLost: key.isLost, Where: places.where(),
		})
	}
	return d
}

func (t *tally) shiftOf(w world, what string, direction Direction, readings []reading, places spots) Shift {
	var samples []sample
	var from, to []float64
	for _, r := range readings {
		samples = append(samples, r.typical)
		from = append(from, r.best.from)
		to = append(to, r.best.to)
	}
	return Shift{
		World:     w.String(),
		What:      what,
		Mock:      w.platform == onMock,
		Direction: direction,
		From:      median(from),
		To:        median(to),
		Percent:   middle(samples).percent(),
		Least:     slices.MinFunc(samples, compareShifts).percent(),
		Most:      slices.MaxFunc(samples, compareShifts).percent(),
		Tolerance: t.comparison.options.toleranceOn(w),
		Where:     places.where(),
	}
}

// describeParts names the ranks or the groups of a series' bands. A collective's have neither.
func describeParts(s series, bands map[band]bool) string {
	var ranks []int
	var groups []string
	for b := range bands {
		ranks = append(ranks, b.rank)
		groups = append(groups, b.group)
	}
	switch s.source {
	case fromPairs:
		return ranklist.Format(ranks...)
	case fromGroups:
		return strings.TrimSpace(s.call + " " + hostlist.Format(groups))
	default:
		return ""
	}
}
