package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/report"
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

func (t *tally) addChanges(changes []change, place spot) {
	isRetired := retiredSpecs(changes, place.run)
	for _, c := range changes {
		t.changes.at(c).add(place)
		if c.kind.isRelease() && t.comparison.options.SameVersions {
			t.comparison.find(unfit(fmt.Sprintf("the %s differs from that of %s", c.name, t.reference)), place)
		}
		if lost := c.checkLost(); lost != "" && place.run.status == verdict.Pass && !isRetired(c) {
			t.comparison.find(notChecked(fmt.Sprintf("%s, unlike in %s", lost, t.reference)), place)
		}
	}
}

// retiredSpecs returns a test for a spec that a run lacks only because its release of allcheck has none of that text.
// That is so if the release differs, no setting does, and the run has other specs of the same world and area.
func retiredSpecs(changes []change, r *run) func(change) bool {
	differs := func(kind Kind) bool {
		return slices.ContainsFunc(changes, func(c change) bool { return c.kind == kind })
	}
	hasFamily := map[family]bool{}
	if differs(ToolKind) && !differs(SettingKind) {
		for _, f := range r.facts {
			hasFamily[f.Value().family] = true
		}
	}
	return func(c change) bool { return c.kind == SpecKind && c.to == "" && hasFamily[c.family] }
}

// checkLost says what is no longer checked after this change, or is "".
func (c change) checkLost() string {
	wasChecked := func(outcome string) bool { return verdict.Spec{Outcome: verdict.Outcome(outcome)}.CheckedSomething() }
	switch {
	case c.kind == SpecKind && wasChecked(c.from) && !wasChecked(c.to) && c.to != string(verdict.KnownFailure):
		return "some specs were not checked"
	case c.kind == HostKind && c.from == string(report.HostPassed) && c.to != string(report.HostFailed):
		return "some hosts were not checked"
	case c.kind == ProgramKind && c.to == "":
		return "no program was run"
	case c.subject == realGPUs && c.to == "":
		return "no real GPU was tested"
	default:
		return ""
	}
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
	for _, ofWorld := range groupBy(figures, func(f figure) world { return seriesOf(f).world }) {
		var calls []string
		for _, ofCall := range groupBy(ofWorld, func(f figure) string { return seriesOf(f).timed() }) {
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
	if s.source == fromPairs {
		return ranklist.Format(ranks...)
	}
	return hostlist.Format(groups)
}

// foldedChanges makes one change of the specs that changed alike. Within a kind, those on the most hosts come first.
func (t *tally) foldedChanges() []Change {
	type likeness struct {
		change
		hosts, reports string
	}
	var folded folding[likeness, Change]
	for c, places := range t.changes.all() {
		where := places.where()
		like := likeness{change: c, hosts: where.Hosts, reports: strings.Join(where.Reports, "\n")}
		if c.kind == SpecKind {
			like.subject = subject{kind: SpecKind}
		}
		alike := folded.at(like)
		*alike = Change{Kind: c.kind, Names: append(alike.Names, c.name), From: c.from, To: c.to, Where: where}
	}
	var changes []Change
	for _, c := range folded.all() {
		changes = append(changes, *c)
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(slices.Index(allKinds, a.Kind), slices.Index(allKinds, b.Kind)),
			cmp.Compare(b.gravity(), a.gravity()),
			cmp.Compare(b.HostCount, a.HostCount))
	})
	return changes
}

// gravity is 1 for specs that have come to fail, which no other change of specs must crowd out, and otherwise 0.
func (c Change) gravity() int {
	if c.Kind == SpecKind && c.To != "" && verdict.Outcome(c.To).Status() != verdict.Pass {
		return 1
	}
	return 0
}
