package perf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// floor is the least bandwidth at one size or, if bytes is 0, at the best size.
type floor struct {
	bytes int
	gbps  float64
}

func floorsOf(s Setting, call string) (floors []floor) {
	for entry := range strings.SplitSeq(s("expect.bandwidth"), ",") {
		what, least, _ := strings.Cut(entry, "=")
		if name, size, _ := strings.Cut(what, "@"); name == call {
			var f floor
			f.bytes, _ = strconv.Atoi(size) // the settings have checked both
			f.gbps, _ = strconv.ParseFloat(least, 64)
			floors = append(floors, f)
		}
	}
	return floors
}

// Limits say how slow one call may be.
type Limits struct {
	floors   []floor
	baseline *report.Report
	// tolerance is in percent.
	tolerance float64
	// Unmatched counts the figures that the baseline lacks.
	Unmatched int
}

// LimitsOf reads the baseline, if there is one.
func LimitsOf(s Setting, call string, onGPUs bool) (l *Limits, err error) {
	l = &Limits{floors: floorsOf(s, call), tolerance: 75} // ranks that share processors with all else vary that much
	if given := s("baseline-tolerance"); given != "" {
		l.tolerance, _ = strconv.ParseFloat(strings.TrimSuffix(given, "%"), 64)
	} else if onGPUs {
		l.tolerance = 15
	}
	if path := s("baseline"); path != "" {
		l.baseline, err = report.Read(path)
	}
	return l, err
}

// bandwidth is the algorithm's on one rank, which has no bus.
func bandwidth(f report.Figure) float64 {
	if f.Ranks == 1 {
		return f.AlgBW
	}
	return f.BusBW
}

// Faster reports whether a figure is better than another of the same call.
func Faster(f, than report.Figure) bool { return bandwidth(f) > bandwidth(than) }

func name(f report.Figure) string {
	return fmt.Sprintf("%s of %d bytes (%s)", f.Call, f.Bytes, f.Variant())
}

// Shortfall says what is too slow about a figure that was asked for at that size, or is "". A floor is for worlds of 2 ranks or more.
func (l *Limits) Shortfall(f report.Figure, size int) string {
	for _, least := range l.floors {
		if least.bytes == size && f.Ranks > 1 && f.BusBW < least.gbps {
			return fmt.Sprintf("%s: %.4g GB/s is below the floor of %g", name(f), f.BusBW, least.gbps)
		}
	}
	if l.baseline == nil {
		return ""
	}
	i := slices.IndexFunc(l.baseline.Figures, func(b report.Figure) bool {
		return name(b) == name(f) && b.Backend == f.Backend && b.Ranks == f.Ranks && b.Root == f.Root && b.Mock == f.Mock
	})
	if i < 0 {
		l.Unmatched++
		return ""
	}
	return l.against(bandwidth(l.baseline.Figures[i]), bandwidth(f), name(f))
}

func (l *Limits) against(earlier, now float64, what string) string {
	if loss := 100 * (1 - now/earlier); loss > l.tolerance {
		return fmt.Sprintf("%s: %.4g GB/s is %.0f%% below the baseline's %.4g, and %g%% is allowed", what, now, loss, earlier, l.tolerance)
	}
	return ""
}

// PeakShortfall holds the best of a call's figures against a floor that names no size.
func (l *Limits) PeakShortfall(figures []report.Figure) string {
	for _, least := range l.floors {
		if least.bytes != 0 || len(figures) == 0 || figures[0].Ranks == 1 {
			continue
		}
		best := figures[0]
		for _, f := range figures {
			if Faster(f, best) {
				best = f
			}
		}
		if best.BusBW < least.gbps {
			return fmt.Sprintf("%s: %.4g GB/s, the best of any size, is below the floor of %g", name(best), best.BusBW, least.gbps)
		}
	}
	return ""
}

// CopyShortfall is [Limits.Shortfall] for a copy.
func (l *Limits) CopyShortfall(p report.Pair) string {
	what := fmt.Sprintf("%s on rank %d (%s)", p.What, p.From, p.FromHost)
	if p.From != p.To {
		what = fmt.Sprintf("%s from rank %d to rank %d (%s)", p.What, p.From, p.To, p.FromHost)
	}
	for _, least := range l.floors {
		if p.GBps < least.gbps {
			return fmt.Sprintf("%s: %.4g GB/s is below the floor of %g", what, p.GBps, least.gbps)
		}
	}
	if l.baseline == nil {
		return ""
	}
	i := slices.IndexFunc(l.baseline.Pairs, func(b report.Pair) bool {
		return b.What == p.What && b.Backend == p.Backend && b.Ranks == p.Ranks && b.From == p.From && b.To == p.To && b.Mock == p.Mock
	})
	if i < 0 {
		l.Unmatched++
		return ""
	}
	return l.against(l.baseline.Pairs[i].GBps, p.GBps, what)
}
