package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/allcheck/allcheck/internal/console"
)

const (
	margin = "    "
	// maxCell and maxLine are in characters. A longer text loses its middle.
	maxCell = 80
	maxLine = 400
)

// JSON returns the whole comparison for programs. Whatever could drive a terminal is escaped.
func (c *Comparison) JSON() (string, error) {
	data, err := json.MarshalIndent(c, "", "  ")
	// Clean spells out other characters as JSON does, but not this one.
	return console.Clean(strings.ReplaceAll(string(data), "\x7f", `\u007f`)) + "\n", err
}

// page is text for a terminal. Whatever is put on it stays on its own line, and in its own column.
type page struct{ strings.Builder }

var oneLine = strings.NewReplacer("\n", `\n`, "\t", " ")

func clean(text string, limit int) string {
	chars := []rune(oneLine.Replace(console.Clean(text)))
	if len(chars) <= limit {
		return string(chars)
	}
	kept := (limit - len("...")) / 2
	return string(chars[:kept]) + "..." + string(chars[len(chars)-kept:])
}

func (p *page) line(text string) { p.WriteString(clean(text, maxLine) + "\n") }

// wholeLine is for a text that is of use only if it is complete.
func (p *page) wholeLine(text string) { p.WriteString(clean(text, math.MaxInt) + "\n") }

func (p *page) heading(format string, args ...any) {
	if p.Len() > 0 {
		p.line("")
	}
	p.line(fmt.Sprintf(format, args...))
}

// more says how many items were left out, if that is above 0.
func (p *page) more(items int) {
	if items > 0 {
		p.line(fmt.Sprintf("%sand %d more; --json has all", margin, items))
	}
}

// list prints a table with a title, and no more than limit of its rows. With no rows it prints nothing. The header may be nil.
func (p *page) list(title string, header []string, rows [][]string, limit int) {
	if len(rows) == 0 {
		return
	}
	shown := firstOf(rows, limit)
	if header != nil {
		shown = append([][]string{header}, shown...)
	}
	p.line("  " + title)
	p.table(margin, shown)
	p.more(len(rows) - limit)
}

func (p *page) table(indent string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, clean(cell, maxCell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a strings.Builder takes any write
	for line := range strings.Lines(aligned.String()) {
		p.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}

// describeWhere gives the hosts, or the reports that go by their paths. Where either is cut, it says how many there are.
func describeWhere(w Where) string {
	const maxList, maxPaths = 48, 2
	hosts := w.Hosts
	if len(hosts) > maxList {
		hosts = fmt.Sprintf("%s (%s)", clean(hosts, maxList), count(w.HostCount, "host"))
	}
	if len(w.Reports) == 0 {
		return hosts
	}
	paths := strings.Join(firstOf(w.Reports, maxPaths), ", ")
	if more := len(w.Reports) - maxPaths; more > 0 {
		paths += fmt.Sprintf(" and %d more", more)
	}
	if hosts == "" {
		return paths
	}
	return fmt.Sprintf("%s (%s)", hosts, paths)
}

func firstOf[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// count gives "1 report" or "2 reports".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func formatGBps(gbps float64) string { return fmt.Sprintf("%.4g", gbps) }

func formatPercent(percent float64) string {
	if math.Abs(percent) <= 0.5 {
		return "0%"
	}
	return fmt.Sprintf("%+.0f%%", percent)
}
