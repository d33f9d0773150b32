package perf

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/report"
)

// maxGridRanks is the most ranks that a grid has room for.
const maxGridRanks = 16

// PrintPairs prints, as comments, the range of the pairs' bandwidths and, if there is room, a grid of them.
// There must be at least one pair.
func PrintPairs(out io.Writer, about string, pairs []report.Pair) {
	g := grid{out: out, ranks: pairs[0].Ranks, gbps: map[Pair]float64{}}
	for _, p := range pairs {
		g.gbps[Pair{p.From, p.To}] = p.GBps
	}
	sorted := slices.Sorted(maps.Values(g.gbps))
	least, median, most := sorted[0], sorted[len(sorted)/2], sorted[len(sorted)-1]
	Comment(out, about)
	Comment(out, fmt.Sprintf("%d figures in GB/s: least %.2f, median %.2f, most %.2f", len(sorted), least, median, most))

	switch {
	case g.ranks > maxGridRanks:
	case pairs[0].From == pairs[0].To:
		g.printRow("rank", strconv.Itoa)
		g.printRow("", func(rank int) string { return g.cell(rank, rank) })
	default:
		g.printRow("from/to", strconv.Itoa)
		for from := range g.ranks {
			g.printRow(strconv.Itoa(from), func(to int) string { return g.cell(from, to) })
		}
	}
	Comment(out, "")
}

// grid prints bandwidths with a column for each rank.
type grid struct {
	out   io.Writer
	ranks int
	gbps  map[Pair]float64
}

const cellWidth = 7

func (g grid) printRow(label string, cell func(rank int) string) {
	line := fmt.Sprintf("%*s", cellWidth, label)
	for rank := range g.ranks {
		line += fmt.Sprintf(" %*s", cellWidth, cell(rank))
	}
	Comment(g.out, line)
}

func (g grid) cell(from, to int) string {
	gbps, isTimed := g.gbps[Pair{from, to}]
	if !isTimed {
		return "-"
	}
	return fit(gbps, cellWidth)
}
