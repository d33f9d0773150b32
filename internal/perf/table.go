package perf

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
)

// Row is the figures of one size: out of place, and then in place.
type Row [2]report.Figure

// Table prints one call's figures in the columns of nccl-tests. All that it adds to those is on lines that start with #.
type Table struct {
	out  io.Writer
	rows []Row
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
	Comment(out, fmt.Sprintf("%s\n\n%73s%31s", about, "out-of-place", "in-place"))
	fmt.Fprintf(out, headings, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong")
	fmt.Fprintf(out, headings, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", "")
	return &Table{out: out}
}

// Add prints a row at once.
func (t *Table) Add(row Row) {
	t.rows = append(t.rows, row)
	first := row[0]
	line := fmt.Sprintf("%12d  %12d  %8s  %6s  %6d", first.Bytes, first.Count, first.DType, opOf(first), first.Root)
	for _, f := range row {
		line += fmt.Sprintf("  %s  %s  %s  %6d", fit(f.Mean, 7), fit(f.AlgBW, 6), fit(f.BusBW, 6), f.Wrong)
	}
	fmt.Fprintln(t.out, line)
}

func opOf(f report.Figure) string { return cmp.Or(f.Op, "none") }

// fit formats a number with two decimals, or as many fewer as keep it to the width.
func fit(value float64, width int) string {
	for decimals := 2; ; decimals-- {
		text := fmt.Sprintf("%*.*f", width, decimals, value)
		if len(text) <= width || decimals == 0 {
			return text
		}
	}
}

// Close prints the totals, and then the times that nccl-tests does not have.
func (t *Table) Close() {
	if len(t.rows) == 0 {
		Comment(t.out, "nothing was timed\n")
		return
	}
	t.printTotals()
	t.printSpread()
}

func (t *Table) printTotals() {
	var wrong int64
	var meanBusBW float64
	for _, row := range t.rows {
		for _, f := range row {
			wrong += f.Wrong
			meanBusBW += f.BusBW / float64(len(row)*len(t.rows))
		}
	}
	outcome := "OK"
	if wrong > 0 {
		outcome = "FAILED"
	}
	Comment(t.out, fmt.Sprintf("Out of bounds values : %d %s", wrong, outcome))
	Comment(t.out, fmt.Sprintf("Avg bus bandwidth    : %.6g\n", meanBusBW))
}

func (t *Table) printSpread() {
	Comment(t.out, fmt.Sprintf("%10s  %8s  %6s  %-39s  %s", "size", "type", "redop", "out of place, in us", "in place, in us"))
	Comment(t.out, strings.Repeat(" ", 28)+strings.Repeat("   median       p99   fastest   slowest  ", 2))
	for _, row := range t.rows {
		line := fmt.Sprintf("%10d  %8s  %6s", row[0].Bytes, row[0].DType, opOf(row[0]))
		for _, f := range row {
			line += fmt.Sprintf("%s %s %s %s  ", fit(f.Median, 9), fit(f.P99, 9), fit(f.Fastest, 9), fit(f.Slowest, 9))
		}
		Comment(t.out, line)
	}
	Comment(t.out, "")
}
