package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/verdict"
)

// tone is an outcome's class in page.css.
type tone string

const (
	toneBad   tone = "bad"
	toneGood  tone = "good"
	toneWarn  tone = "warn"
	toneQuiet tone = "quiet"
)

// tallyOrder is the order in which outcomes are counted.
var tallyOrder = []tone{toneBad, toneGood, toneWarn, toneQuiet}

func toneOf(outcome verdict.Outcome) tone {
	switch {
	case outcome == verdict.Passed:
		return toneGood
	case Spec{Outcome: outcome}.Failed():
		return toneBad
	case outcome == verdict.Unsupported || outcome == verdict.Skipped:
		return toneQuiet
	default:
		return toneWarn
	}
}

// outcomeCount is how many specs had one outcome.
type outcomeCount struct {
	Outcome verdict.Outcome
	Specs   int
}

// tally counts the specs by outcome, failures first.
func tally(specs []Spec) []outcomeCount {
	var counts []outcomeCount
	for _, alike := range partition.By(specs, func(spec Spec) verdict.Outcome { return spec.Outcome }) {
		counts = append(counts, outcomeCount{Outcome: alike[0].Outcome, Specs: len(alike)})
	}
	place := func(count outcomeCount) int { return slices.Index(tallyOrder, toneOf(count.Outcome)) }
	slices.SortFunc(counts, func(a, b outcomeCount) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.Outcome, b.Outcome))
	})
	return counts
}

// worldSpecs is the specs of one backend and number of ranks.
type worldSpecs struct {
	Name  string
	Specs []Spec
}

// specsByWorld sorts the worlds by backend and size, and the specs of each by their text.
func specsByWorld(specs []Spec) []worldSpecs {
	sorted := slices.SortedStableFunc(slices.Values(specs), func(a, b Spec) int {
		return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Ranks, b.Ranks), cmp.Compare(a.Text, b.Text))
	})
	worldOf := func(spec Spec) string { return worldName(spec.Backend, spec.Ranks) }
	var worlds []worldSpecs
	for _, inWorld := range partition.By(sorted, worldOf) {
		worlds = append(worlds, worldSpecs{Name: worldOf(inWorld[0]), Specs: inWorld})
	}
	return worlds
}

// matrixRow is the outcomes of one area's specs, with a cell for each world.
type matrixRow struct {
	Area  string
	Cells [][]outcomeCount
}

// matrix returns a row for each area, in alphabetical order.
func matrix(worlds []worldSpecs) []matrixRow {
	byArea := map[string][][]Spec{} // and then by world
	for i, world := range worlds {
		for _, spec := range world.Specs {
			if byArea[spec.Area] == nil {
				byArea[spec.Area] = make([][]Spec, len(worlds))
			}
			byArea[spec.Area][i] = append(byArea[spec.Area][i], spec)
		}
	}
	var rows []matrixRow
	for _, area := range slices.Sorted(maps.Keys(byArea)) {
		row := matrixRow{Area: cmp.Or(area, "other")}
		for _, specs := range byArea[area] {
			row.Cells = append(row.Cells, tally(specs))
		}
		rows = append(rows, row)
	}
	return rows
}
