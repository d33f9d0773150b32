package report

import (
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-analyze/charts"
)

const (
	maxPlots  = 48
	maxLines  = 6
	maxLabels = 7
)

// curve is the bandwidth of one call in one world, by size.
type curve struct {
	Title, Measure string
	Mock           bool
	// Plot is empty where there are too many, or the figures cannot be drawn. The table is always there.
	Plot    template.HTML
	Figures []Figure
}

func curves(figures []Figure) []curve {
	title := func(f Figure) string { return fmt.Sprintf("%s on %s", f.Call, worldName(f.Backend, f.Ranks)) }
	var all []curve
	for _, group := range groupBy(figures, title) {
		c := curve{Title: title(group[0]), Measure: "bus bandwidth", Figures: group}
		c.Mock = slices.ContainsFunc(group, func(f Figure) bool { return f.Mock })
		value := func(f Figure) float64 { return f.BusBW }
		if !slices.ContainsFunc(group, func(f Figure) bool { return f.BusBW > 0 }) { // as on one rank
			c.Measure, value = "algorithm bandwidth", func(f Figure) float64 { return f.AlgBW }
		}
		if len(all) < maxPlots {
			c.Plot = plot(group, value)
		}
		all = append(all, c)
	}
	return all
}

// Variant tells the figure from others of the same call and size.
func (f Figure) Variant() string {
	place := "out of place"
	if f.InPlace {
		place = "in place"
	}
	return strings.Join(strings.Fields(f.DType+" "+f.Op), " ") + ", " + place
}

func plot(figures []Figure, value func(Figure) float64) template.HTML {
	const ceiling = 1e9 // the library's search for round labels needs a sane range
	sizeSet := map[int64]bool{}
	for _, f := range figures {
		sizeSet[f.Bytes] = true
	}
	sizes := slices.Sorted(maps.Keys(sizeSet))
	// The library spreads its labels evenly. Empty places at the end make each one fall on its own size.
	step := max(1, (len(sizes)+maxLabels-3)/(maxLabels-1))
	labels := make([]string, (len(sizes)+step-2)/step*step+1)
	for i, size := range sizes {
		labels[i] = sizeLabel(size)
	}
	var names []string
	var lines [][]float64
	variants := groupBy(figures, Figure.Variant)
	for _, variant := range variants[:min(len(variants), maxLines)] {
		line := slices.Repeat([]float64{charts.GetNullValue()}, len(labels))
		for _, f := range variant {
			i, _ := slices.BinarySearch(sizes, f.Bytes)
			line[i] = math.Max(0, math.Min(value(f), ceiling))
		}
		names, lines = append(names, variant[0].Variant()), append(lines, line)
	}
	option := charts.NewLineChartOptionWithData(lines)
	option.Theme = charts.GetTheme(charts.ThemeLight).WithBackgroundColor(charts.ColorTransparent)
	option.Padding = charts.NewBox(8, 8, 28, 8)
	option.Legend.SeriesNames, option.Legend.FontStyle.FontSize = names, 10
	option.Symbol = charts.Symbol{Shape: charts.SymbolDot}
	option.XAxis.Labels, option.XAxis.LabelCount = labels, (len(labels)-1)/step+1
	option.XAxis.BoundaryGap, option.XAxis.LabelFontStyle.FontSize = new(len(labels) == 1), 10
	option.YAxis = []charts.YAxisOption{{
		Min: new(0.0), LabelCount: 5, PreferNiceIntervals: new(true), ValueFormatter: number, LabelFontStyle: charts.FontStyle{FontSize: 10},
	}}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 540, Height: 280})
	if painter.LineChart(option) != nil {
		return ""
	}
	svg, err := painter.Bytes()
	if err != nil {
		return ""
	}
	return template.HTML(svg) // the library escapes the text in it
}

func sizeLabel(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return number(size) + " " + units[0]
}
