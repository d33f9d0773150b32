package perf

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// Table prints one call's figures in the columns of nccl-tests. All that it adds to those is on lines that start with #.
type Table struct {
	out  io.Writer
	rows [][2]report.Figure
}

// Comment prints lines that a parser passes over.
func Comment(out io.Writer, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(out, strings.TrimRight("# "+line, " "))
	}
}

const headings = "# %10s  %12s  %8s  %6s  %6s  %7s  %6s  %6s  %6s  %7s  %6s  %6s  %6s\n"

// NewTable prints the heading, below what about says of the run.
func NewTable(out io.Writer, about string) *Table {
	Comment(out, about+"\n\n"+strings.Repeat(" ", 61)+"out-of-place"+strings.Repeat(" ", 23)+"in-place")
	fmt.Fprintf(out, headings, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong")
	fmt.Fprintf(out, headings, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", "")
	return &Table{out: out}
}

// Add prints one size, out of place and in place.
func (t *Table) Add(row [2]report.Figure) {
	t.rows = append(t.rows, row)
	first := row[0]
	line := fmt.Sprintf("%12d  %12d  %8s  %6s  %6d", first.Bytes, first.Count, first.DType, cmp.Or(first.Op, "none"), first.Root)
	for _, f := range row {
		line += fmt.Sprintf("  %s  %s  %s  %6d", fit(f.Mean, 7), fit(f.AlgBW, 6), fit(f.BusBW, 6), f.Wrong)
	}
	fmt.Fprintln(t.out, line)
}

// fit gives up decimals to keep to the width.
func fit(value float64, width int) (text string) {
	for decimals := 2; decimals >= 0 && (text == "" || len(text) > width); decimals-- {
		text = fmt.Sprintf("%*.*f", width, decimals, value)
	}
	return text
}

// Close prints the totals, and then the times that nccl-tests does not have.
func (t *Table) Close() {
	var wrong int64
	var busBW float64
	spread := fmt.Sprintf("\n%10s  %8s  %6s  %-39s  %s\n%28s", "size", "type", "redop", "out of place, in us", "in place, in us", "")
	spread += strings.Repeat("   median       p99   fastest   slowest  ", 2)
	for _, row := range t.rows {
		spread += fmt.Sprintf("\n%10d  %8s  %6s", row[0].Bytes, row[0].DType, cmp.Or(row[0].Op, "none"))
		for _, f := range row {
			wrong, busBW = wrong+f.Wrong, busBW+f.BusBW/float64(2*len(t.rows))
			spread += fmt.Sprintf("%s %s %s %s  ", fit(f.Median, 9), fit(f.P99, 9), fit(f.Fastest, 9), fit(f.Slowest, 9))
		}
	}
	if len(t.rows) == 0 {
		Comment(t.out, "nothing was timed\n")
		return
	}
	outcome := "OK"
	if wrong > 0 {
		outcome = "FAILED"
	}
	Comment(t.out, fmt.Sprintf("Out of bounds values : %d %s\nAvg bus bandwidth    : %.6g\n%s\n", wrong, outcome, busBW, spread))
}

// PrintPairs gives a grid of the pairs' bandwidths or, for more ranks than that has room for, their range.
func PrintPairs(out io.Writer, about string, pairs []report.Pair) {
	const gridRanks = 16
	ranks, byPair := pairs[0].Ranks, map[Pair]float64{}
	for _, p := range pairs {
		byPair[Pair{p.From, p.To}] = p.GBps
	}
	all := slices.Sorted(maps.Values(byPair))
	text := fmt.Sprintf("%s\n%d figures in GB/s: least %.2f, median %.2f, most %.2f\n", about, len(all), all[0], all[len(all)/2], all[len(all)-1])
	row := func(label string, cell func(rank int) string) {
		text += fmt.Sprintf("%7s", label)
		for rank := range ranks {
			text += fmt.Sprintf(" %7s", cell(rank))
		}
		text += "\n"
	}
	cell := func(pair Pair) string {
		if gbps, isTimed := byPair[pair]; isTimed {
			return fit(gbps, 7)
		}
		return "-"
	}
	switch {
	case ranks > gridRanks:
	case pairs[0].From == pairs[0].To:
		row("rank", strconv.Itoa)
		row("", func(rank int) string { return cell(Pair{rank, rank}) })
	default:
		row("from/to", strconv.Itoa)
		for from := range ranks {
			row(strconv.Itoa(from), func(to int) string { return cell(Pair{from, to}) })
		}
	}
	Comment(out, text)
}
