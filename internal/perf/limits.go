package perf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// How far below the baseline a bandwidth may be by default, in percent.
const (
	toleranceOnGPUs = 15
	// Ranks that share processors with all else vary this much.
	toleranceWithoutGPUs = 75
)

// Limits say how slow one call may be, by the floors and the baseline of the settings.
//
// Each of the methods that judge returns a check for every floor that applies, and for the baseline if that has the figure.
// One that has failed gives the figure and the limit as its reason.
type Limits struct {
	call   string
	floors []settings.Floor
	// baseline is nil if there is none.
	baseline      *report.Report
	askedBaseline ledger.Ask
	// tolerance is in percent.
	tolerance float64
	// isInBaseline has a figureKey or a copyKey for each figure that was held against the baseline.
	isInBaseline map[any]bool
}

// LimitsOf returns the limits of a collective or a copy. The baseline is the report that the settings name, or nil.
func LimitsOf(s *settings.Settings, baseline *report.Report, call string, onGPUs bool) *Limits {
	return &Limits{
		call:          call,
		floors:        floorsOf(s, call),
		baseline:      baseline,
		askedBaseline: ledger.Baseline(s.Baseline),
		tolerance:     toleranceOf(s, onGPUs),
		isInBaseline:  map[any]bool{},
	}
}

func floorsOf(s *settings.Settings, call string) []settings.Floor {
	var floors []settings.Floor
	for _, floor := range s.Expect.Bandwidth {
		if floor.Call == call {
			floors = append(floors, floor)
		}
	}
	return floors
}

func toleranceOf(s *settings.Settings, onGPUs bool) float64 {
	switch {
	case s.BaselineTolerance != nil:
		return *s.BaselineTolerance
	case onGPUs:
		return toleranceOnGPUs
	default:
		return toleranceWithoutGPUs
	}
}

// Unmatched counts the different figures that were judged, and that the baseline lacks.
func (l *Limits) Unmatched() int {
	unmatched := 0
	for _, isInBaseline := range l.isInBaseline {
		if !isInBaseline {
			unmatched++
		}
	}
	return unmatched
}

// JudgeFigure holds a collective's figure to the floor of its size, and to the baseline. The size is the one that was asked
// for, which the figure's may fall short of by a few elements. No floor applies to one rank, which has no bus.
func (l *Limits) JudgeFigure(figure report.Figure, size int) []report.Entry {
	var checks []report.Entry
	for _, floor := range l.floors {
		if floor.Bytes == size && figure.Ranks > 1 {
			checks = append(checks, judgeByFloor(describeFigure(figure), figure.BusBW, floor))
		}
	}
	if l.baseline == nil {
		return checks
	}
	key := keyOfFigure(figure)
	i := slices.IndexFunc(l.baseline.Figures, func(earlier report.Figure) bool { return keyOfFigure(earlier) == key })
	l.isInBaseline[key] = i >= 0
	if i >= 0 {
		checks = append(checks, l.judgeLoss(describeFigure(figure), bandwidth(figure), bandwidth(l.baseline.Figures[i])))
	}
	return checks
}

// JudgeUntimed is [Limits.JudgeFigure] for a figure that could not be measured, for that reason.
func (l *Limits) JudgeUntimed(figure report.Figure, size int, reason string) []report.Entry {
	checks := l.JudgeFigure(figure, size)
	for i := range checks {
		checks[i].State = report.NotChecked
		checks[i].Reason = fmt.Sprintf("%s was not timed: %s", describeFigure(figure), reason)
	}
	delete(l.isInBaseline, keyOfFigure(figure))
	return checks
}

// JudgePeak holds the best of a collective's figures to the floors that name no size.
func (l *Limits) JudgePeak(figures []report.Figure) []report.Entry {
	if len(figures) == 0 || figures[0].Ranks == 1 {
		return nil
	}
	best := slices.MaxFunc(figures, compareBandwidths)
	var checks []report.Entry
	for _, floor := range l.floors {
		if floor.Bytes == 0 {
			checks = append(checks, judgeByFloor(describeFigure(best)+", the best of any size", best.BusBW, floor))
		}
	}
	return checks
}

// JudgeCopy holds a copy's figure to the floors and to the baseline.
func (l *Limits) JudgeCopy(figure report.Pair) []report.Entry {
	var checks []report.Entry
	for _, floor := range l.floors {
		checks = append(checks, judgeByFloor(describeCopy(figure), figure.GBps, floor))
	}
	if l.baseline == nil {
		return checks
	}
	key := keyOfCopy(figure)
	i := slices.IndexFunc(l.baseline.Pairs, func(earlier report.Pair) bool { return keyOfCopy(earlier) == key })
	l.isInBaseline[key] = i >= 0
	if i >= 0 {
		checks = append(checks, l.judgeLoss(describeCopy(figure), figure.GBps, l.baseline.Pairs[i].GBps))
	}
	return checks
}

// JudgeGaps is for the end of a call's measurement in a world of several ranks. It returns, as not checked, each floor that none of
// the checks is about. It does so for the baseline too, if that has figures of the call and none like those that were timed.
func (l *Limits) JudgeGaps(checks []report.Entry, world string) []report.Entry {
	isChecked := func(ask ledger.Ask) bool {
		return slices.ContainsFunc(checks, func(check report.Entry) bool { return check.Ask == ask.Ask })
	}
	var gaps []report.Entry
	for _, floor := range l.floors {
		if ask := ledger.Floor(floor); !isChecked(ask) {
			gaps = append(gaps, ask.NotChecked(fmt.Sprintf("%s could not be timed on %s", l.call, world)))
		}
	}
	if l.baselineHasCall() && !isChecked(l.askedBaseline) {
		const format = "none of its figures for %s is like one that was timed on %s: the backend, ranks, size, dtype and op must be the same"
		gaps = append(gaps, l.askedBaseline.NotChecked(fmt.Sprintf(format, l.call, world)))
	}
	return gaps
}

func (l *Limits) baselineHasCall() bool {
	if l.baseline == nil {
		return false
	}
	if slices.Contains(settings.Copies, l.call) {
		return slices.ContainsFunc(l.baseline.Pairs, func(earlier report.Pair) bool { return earlier.What == l.call })
	}
	return slices.ContainsFunc(l.baseline.Figures, func(earlier report.Figure) bool { return earlier.Call == l.call })
}

// Shortfalls returns the reasons of the checks that have failed.
func Shortfalls(checks []report.Entry) []error {
	var shortfalls []error
	for _, check := range checks {
		if check.State == report.NotMet {
			shortfalls = append(shortfalls, errors.New(check.Reason))
		}
	}
	return shortfalls
}

func judgeByFloor(what string, gbps float64, floor settings.Floor) report.Entry {
	if gbps >= floor.GBps {
		return ledger.Floor(floor).Met()
	}
	return ledger.Floor(floor).Judged(fmt.Errorf("%s: %.4g GB/s is below the floor of %s GB/s that expect.bandwidth sets",
		what, gbps, strconv.FormatFloat(floor.GBps, 'f', -1, 64)))
}

func (l *Limits) judgeLoss(what string, gbps, earlier float64) report.Entry {
	loss := 100 * (1 - gbps/earlier)
	if gbps >= earlier || loss <= l.tolerance { // a size too small for one element has no bandwidth in either
		return l.askedBaseline.Met()
	}
	return l.askedBaseline.Judged(fmt.Errorf("%s: %.4g GB/s is %.0f%% below the baseline's %.4g GB/s, and baseline-tolerance allows %g%%",
		what, gbps, loss, earlier, l.tolerance))
}

// figureKey is what a collective's figure shares with the same figure of another run.
type figureKey struct {
	backend, call, dtype, op string
	ranks, root              int
	bytes                    int64
	inPlace, mock            bool
}

func keyOfFigure(f report.Figure) figureKey {
	return figureKey{
		backend: f.Backend, call: f.Call, dtype: f.DType, op: f.Op,
		ranks: f.Ranks, root: f.Root, bytes: f.Bytes, inPlace: f.InPlace, mock: f.Mock,
	}
}

// copyKey is a [figureKey] for a copy. It leaves out the hosts, so that one machine can be the baseline of another.
type copyKey struct {
	backend, call   string
	ranks, from, to int
	mock            bool
}

func keyOfCopy(p report.Pair) copyKey {
	return copyKey{backend: p.Backend, call: p.What, ranks: p.Ranks, from: p.From, to: p.To, mock: p.Mock}
}

func describeFigure(f report.Figure) string {
	return fmt.Sprintf("%s of %d bytes (%s)", f.Call, f.Bytes, f.Variant())
}

func describeCopy(p report.Pair) string {
	if p.From == p.To {
		return fmt.Sprintf("%s on rank %d (%s)", p.What, p.From, p.FromHost)
	}
	return fmt.Sprintf("%s from rank %d to rank %d (%s)", p.What, p.From, p.To, p.FromHost)
}

// TooSlow returns the failure of a spec whose results were right, from the errors of its checks of speed. It lists the first few.
func TooSlow(shortfalls []error) error {
	const maxListed = 12
	text := "correct, but too slow:"
	for _, shortfall := range shortfalls[:min(len(shortfalls), maxListed)] {
		text += "\n  " + shortfall.Error()
	}
	if len(shortfalls) > maxListed {
		text += fmt.Sprintf("\n  and %d more", len(shortfalls)-maxListed)
	}
	return errors.New(text)
}
