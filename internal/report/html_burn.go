package report

import (
	"html/template"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-analyze/charts"
)

// placesPerLabel is how many places the axis of time has from one label to the next.
const placesPerLabel = 40

// timeSteps are the round times between two labels. A longer burn has a multiple of the last.
var timeSteps = []time.Duration{
	100 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour,
}

// World gives "nccl, 8 ranks".
func (b Burn) World() string { return worldName(b.Backend, b.Ranks) }

// IsWhole reports whether the burn lasted as long as it was to.
func (b Burn) IsWhole() bool { return b.Seconds >= b.PlannedSeconds }

// Lasted gives "10m", or "3m12s of 10m" unless the burn was whole.
func (b Burn) Lasted() string {
	if b.IsWhole() {
		return formatSeconds(b.Seconds)
	}
	return formatSeconds(b.Seconds) + " of " + formatSeconds(b.PlannedSeconds)
}

// Size gives that of a large call, as in "128 MiB".
func (b Burn) Size() string { return formatSize(b.Bytes) }

// formatSeconds gives "1.5s", "3m12s", "10m" or "2h".
func formatSeconds(seconds float64) string {
	exact := time.Duration(seconds * float64(time.Second))
	if exact < time.Minute {
		return exact.Round(10 * time.Millisecond).String()
	}
	text := exact.Round(time.Second).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}

// Extremes returns a point with the least and the most of all, and their ranks.
func (s Series) Extremes() Point {
	var all Point
	for i, p := range s.Points {
		if i == 0 || p.Least < all.Least {
			all.Least, all.LeastRank = p.Least, p.LeastRank
		}
		if i == 0 || p.Most > all.Most {
			all.Most, all.MostRank = p.Most, p.MostRank
		}
	}
	return all
}

// Plot draws the series as SVG, over a burn of so many seconds. It returns "" if that cannot be drawn.
func (s Series) Plot(seconds float64) template.HTML {
	axis := timeAxisOf(seconds)
	lines := [][]float64{
		axis.line(s.Points, func(p Point) float64 { return p.Most }, math.Max),
		axis.line(s.Points, func(p Point) float64 { return p.Mean }, func(a, b float64) float64 { return (a + b) / 2 }),
		axis.line(s.Points, func(p Point) float64 { return p.Least }, math.Min),
	}
	options := chartOptions(axis.labels(), axis.gaps+1, []string{"most", "mean", "least"}, lines)
	options.Theme = options.Theme.WithSeriesColors([]charts.Color{
		charts.ColorFromHex("#e8683a"), charts.ColorFromHex("#1b1f24"), charts.ColorFromHex("#3b82c4"),
	})
	if len(s.Points) > 1 {
		options.Symbol = charts.Symbol{Shape: charts.SymbolNone}
	}
	gaps := float64(options.YAxis[0].LabelCount - 1)
	options.YAxis[0].Max = new(gaps * roundAbove(min(s.Extremes().Most, maxPlottedValue)/gaps))
	return lineChart(options)
}

// roundAbove returns the least of 1, 2, 2.5 and 5 times a power of ten that is above the value, or 1 for a value that is next to nothing.
func roundAbove(value float64) float64 {
	if value < 1/maxPlottedValue {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, factor := range []float64{2, 2.5, 5} {
		if factor*power > value {
			return factor * power
		}
	}
	return 10 * power
}

// timeAxis has evenly spaced places from 0, with a label at each of its steps.
type timeAxis struct {
	step time.Duration
	gaps int
}

func timeAxisOf(seconds float64) timeAxis {
	const mostGaps = maxLabels - 1
	length := time.Duration(min(max(seconds, 0), maxPlottedValue) * float64(time.Second))
	length -= length / 100 // a burn ends a little after its round time, which does not call for another label
	last := timeSteps[len(timeSteps)-1]
	step := last * (length/(mostGaps*last) + 1)
	if i := slices.IndexFunc(timeSteps, func(step time.Duration) bool { return mostGaps*step >= length }); i >= 0 {
		step = timeSteps[i]
	}
	return timeAxis{step: step, gaps: max(int((length+step-1)/step), 1)}
}

func (a timeAxis) labels() []string {
	labels := make([]string, a.gaps*placesPerLabel+1)
	for place := range labels {
		nearest := (place + placesPerLabel/2) / placesPerLabel
		labels[place] = formatSeconds(a.step.Seconds() * float64(nearest))
	}
	return labels
}

// line has a value for each place from the first point's to the last's. Points that share a place are merged, and those that are apart are joined.
func (a timeAxis) line(points []Point, valueOf func(Point) float64, merge func(a, b float64) float64) []float64 {
	line := slices.Repeat([]float64{charts.GetNullValue()}, a.gaps*placesPerLabel+1)
	previous := -1
	for _, p := range points {
		exact := math.Round(p.Seconds / a.step.Seconds() * placesPerLabel)
		place := int(min(max(exact, float64(previous), 0), float64(len(line)-1)))
		value := max(0, min(valueOf(p), maxPlottedValue))
		if place == previous {
			value = merge(line[place], value)
		}
		for between := previous + 1; previous >= 0 && between < place; between++ {
			line[between] = line[previous] + (value-line[previous])*float64(between-previous)/float64(place-previous)
		}
		line[place] = value
		previous = place
	}
	return line
}
