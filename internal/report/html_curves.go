package report

import (
	"fmt"
	"html/template"
	"slices"

	"github.com/go-analyze/charts"

	"github.com/allcheck/allcheck/internal/partition"
)

const (
	// maxPlots bounds the page. Further curves have only their tables.
	maxPlots = 48
	// maxLines and maxLabels bound one plot's lines, and the labels on its axis of sizes.
	maxLines  = 6
	maxLabels = 7
	// maxPlottedValue is where a figure is clipped, since the library's search for round labels needs a sane range.
	maxPlottedValue = 1e9

	plotWidth, plotHeight = 540, 280
	plotFontSize          = 10
)

// curve is the bandwidth of one call in one world, by size.
type curve struct {
	Title, Measure string
	Mock           bool
	// Plot is empty where there are too many, or the figures cannot be drawn. The table is always there.
	Plot    template.HTML
	Figures []Figure
}

// curves returns one for each call and world.
func curves(figures []Figure) []curve {
	titleOf := func(f Figure) string { return fmt.Sprintf("%s on %s", f.Call, worldName(f.Backend, f.Ranks)) }
	var all []curve
	for _, group := range partition.By(figures, titleOf) {
		measure, valueOf := measureFor(group)
		next := curve{
			Title:   titleOf(group[0]),
			Measure: measure,
			Mock:    slices.ContainsFunc(group, func(f Figure) bool { return f.Mock }),
			Figures: group,
		}
		if len(all) < maxPlots {
			next.Plot = plot(group, valueOf)
		}
		all = append(all, next)
	}
	return all
}

// measureFor chooses bus bandwidth, unless the figures have none, as on one rank.
func measureFor(figures []Figure) (name string, valueOf func(Figure) float64) {
	if slices.ContainsFunc(figures, func(f Figure) bool { return f.BusBW > 0 }) {
		return "bus bandwidth", func(f Figure) float64 { return f.BusBW }
	}
	return "algorithm bandwidth", func(f Figure) float64 { return f.AlgBW }
}

// Variant tells the figure from others of the same call and size, as in "float32 sum, in place".
func (f Figure) Variant() string {
	place := "out of place"
	if f.InPlace {
		place = "in place"
	}
	return joinNonEmpty(" ", f.DType, f.Op) + ", " + place
}

// plot draws a line for each variant, as SVG. It returns "" if the figures cannot be drawn.
func plot(figures []Figure, valueOf func(Figure) float64) template.HTML {
	axis := sizeAxisOf(figures)
	variants := partition.By(figures, Figure.Variant)
	var names []string
	var lines [][]float64
	for _, variant := range variants[:min(len(variants), maxLines)] {
		line := slices.Repeat([]float64{charts.GetNullValue()}, len(axis.labels))
		for _, figure := range variant {
			place, _ := slices.BinarySearch(axis.sizes, figure.Bytes)
			line[place] = max(0, min(valueOf(figure), maxPlottedValue))
		}
		names = append(names, variant[0].Variant())
		lines = append(lines, line)
	}
	return lineChart(chartOptions(axis.labels, axis.shownLabels, names, lines))
}

// lineChart returns SVG, or "" if the chart cannot be drawn.
func lineChart(options charts.LineChartOption) template.HTML {
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: plotWidth, Height: plotHeight})
	if err := painter.LineChart(options); err != nil {
		return ""
	}
	svg, err := painter.Bytes()
	if err != nil {
		return ""
	}
	return template.HTML(svg) // the library escapes the text in it
}

// sizeAxis is a plot's horizontal axis, which has a place for each size.
type sizeAxis struct {
	sizes []int64 // sorted
	// labels has one for each place, of which shownLabels are drawn.
	labels      []string
	shownLabels int
}

func sizeAxisOf(figures []Figure) sizeAxis {
	var sizes []int64
	for _, figure := range figures {
		sizes = append(sizes, figure.Bytes)
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)

	// The library spreads its labels evenly. Empty places at the end make each one fall on its own size.
	gaps := len(sizes) - 1
	gapsPerLabel := max(1, divideUp(gaps, maxLabels-1))
	labelGaps := divideUp(gaps, gapsPerLabel)
	labels := make([]string, labelGaps*gapsPerLabel+1)
	for i, size := range sizes {
		labels[i] = formatSize(size)
	}
	return sizeAxis{sizes: sizes, labels: labels, shownLabels: labelGaps + 1}
}

func divideUp(n, divisor int) int { return (n + divisor - 1) / divisor }

// chartOptions takes a label for each place on the horizontal axis, and how many of those to show.
func chartOptions(labels []string, shownLabels int, names []string, lines [][]float64) charts.LineChartOption {
	options := charts.NewLineChartOptionWithData(lines)
	options.Theme = charts.GetTheme(charts.ThemeLight).WithBackgroundColor(charts.ColorTransparent)
	options.Padding = charts.NewBox(8, 8, 28, 8)
	options.Symbol = charts.Symbol{Shape: charts.SymbolDot}
	options.Legend.SeriesNames = names
	options.Legend.FontStyle.FontSize = plotFontSize
	options.XAxis.Labels = labels
	options.XAxis.LabelCount = shownLabels
	options.XAxis.LabelFontStyle.FontSize = plotFontSize
	options.XAxis.BoundaryGap = new(len(labels) == 1) // centres a lone size
	options.YAxis = []charts.YAxisOption{{
		Min:                 new(0.0),
		LabelCount:          5,
		PreferNiceIntervals: new(true),
		ValueFormatter:      formatNumber,
		LabelFontStyle:      charts.FontStyle{FontSize: plotFontSize},
	}}
	return options
}
