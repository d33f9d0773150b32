package perf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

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
// Each check returns nil for a figure that is fast enough, and otherwise an error that gives the figure and the limit.
type Limits struct {
	floors []settings.Floor
	// baseline is nil if there is none.
	baseline *report.Report
	// tolerance is in percent.
	tolerance float64
	// unmatched has a figureKey or a copyKey for each figure that was checked, and that the baseline lacks.
	unmatched map[any]bool
}

// LimitsOf returns the limits of a collective or a copy. It fails if the baseline cannot be read.
func LimitsOf(s *settings.Settings, call string, onGPUs bool) (*Limits, error) {
	limits := &Limits{floors: floorsOf(s, call), tolerance: toleranceOf(s, onGPUs), unmatched: map[any]bool{}}
	if s.Baseline == "" {
		return limits, nil
	}
	baseline, err := report.Read(s.Baseline)
	if err != nil {
		return nil, fmt.Errorf("reading the baseline: %w", err)
	}
	limits.baseline = baseline
	return limits, nil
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

// Unmatched counts the different figures that were checked, and that the baseline lacks. Those pass their check.
func (l *Limits) Unmatched() int { return len(l.unmatched) }

// CheckFigure holds a collective's figure to the floor of its size, and to the baseline. The size is the one that was asked
// for, which the figure's may fall short of by a few elements. No floor applies to one rank, which has no bus.
func (l *Limits) CheckFigure(figure report.Figure, size int) error {
	for _, floor := range l.floors {
		if floor.Bytes == size && figure.Ranks > 1 && figure.BusBW < floor.GBps {
			return belowFloor(describeFigure(figure), figure.BusBW, floor)
		}
	}
	if l.baseline == nil {
		return nil
	}
	key := keyOfFigure(figure)
	for _, earlier := range l.baseline.Figures {
		if keyOfFigure(earlier) == key {
			return l.checkLoss(describeFigure(figure), bandwidth(figure), bandwidth(earlier))
		}
	}
	l.unmatched[key] = true
	return nil
}

// CheckPeak holds the best of a collective's figures to the floors that name no size.
func (l *Limits) CheckPeak(figures []report.Figure) error {
	if len(figures) == 0 || figures[0].Ranks == 1 {
		return nil
	}
	best := slices.MaxFunc(figures, compareBandwidths)
	for _, floor := range l.floors {
		if floor.Bytes == 0 && best.BusBW < floor.GBps {
			return belowFloor(describeFigure(best)+", the best of any size", best.BusBW, floor)
		}
	}
	return nil
}

// CheckCopy holds a copy's figure to the floors and to the baseline.
func (l *Limits) CheckCopy(figure report.Pair) error {
	for _, floor := range l.floors {
		if figure.GBps < floor.GBps {
			return belowFloor(describeCopy(figure), figure.GBps, floor)
		}
	}
	if l.baseline == nil {
		return nil
	}
	key := keyOfCopy(figure)
	for _, earlier := range l.baseline.Pairs {
		if keyOfCopy(earlier) == key {
			return l.checkLoss(describeCopy(figure), figure.GBps, earlier.GBps)
		}
	}
	l.unmatched[key] = true
	return nil
}

func belowFloor(what string, gbps float64, floor settings.Floor) error {
	return fmt.Errorf("%s: %.4g GB/s is below the floor of %s GB/s that expect.bandwidth sets",
		what, gbps, strconv.FormatFloat(floor.GBps, 'f', -1, 64))
}

func (l *Limits) checkLoss(what string, gbps, earlier float64) error {
	loss := 100 * (1 - gbps/earlier)
	if loss > l.tolerance {
		return fmt.Errorf("%s: %.4g GB/s is %.0f%% below the baseline's %.4g GB/s, and baseline-tolerance allows %g%%",
			what, gbps, loss, earlier, l.tolerance)
	}
	return nil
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
