package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/report"
)

// How much of a comparison is printed for people. Its JSON has the rest.
const (
	maxReports  = 8
	maxSections = 4
	// maxRows is for each kind of change, and for every other list.
	maxRows  = 10
	maxSpecs = 3
	// maxShifts leaves room for every call of one world.
	maxShifts = 48
	maxUnsure = 3
)

// Text returns the comparison for people. However many reports it is of, that is a few screens at most, and nothing in it can drive a terminal.
func (c *Comparison) Text() string {
	p := &page{}
	p.reports(c.Reports)
	hidden := max(len(c.Steps)-maxSections, 0)
	if hidden > 0 {
		p.heading("Only the last %d of %d steps are shown; --json has all", maxSections, len(c.Steps))
	}
	for _, step := range c.Steps[hidden:] {
		p.step(step)
	}
	for _, fleet := range firstOf(c.Fleets, maxSections) {
		p.fleet(fleet)
	}
	if more := len(c.Fleets) - maxSections; more > 0 {
		p.heading("And %s of machine; --json has all", count(more, "more kind"))
	}
	if c.Baseline != nil {
		p.baseline(c.Baseline)
	}
	p.conclusion(c)
	return p.String()
}

func (p *page) reports(reports []Report) {
	if len(reports) > maxReports {
		var counts []string
		for _, alike := range partition.By(reports, func(r Report) report.Verdict { return r.Verdict }) {
			counts = append(counts, fmt.Sprintf("%d %s", len(alike), alike[0].Verdict))
		}
		p.heading("%d reports: %s", len(reports), strings.Join(counts, ", "))
		return
	}
	rows := [][]string{{"report", "hosts", "started", "verdict", "real GPUs"}}
	for _, r := range reports {
		started := "-"
		if !r.Started.IsZero() {
			started = r.Started.UTC().Format(time.DateTime + " UTC")
		}
		tested := map[bool]string{true: "yes", false: "no"}[r.Hardware]
		rows = append(rows, []string{r.Path, cmp.Or(r.Hosts, "-"), started, describeVerdict(r.Verdict, r.ExitStatus), tested})
	}
	p.table("", rows)
}

func (p *page) step(step Step) {
	if len(step.After) == 1 {
		p.heading("Before and after: %s, then %s", step.Before[0], step.After[0])
	} else {
		p.heading("Before and after, on %d machines: %s", len(step.After), describeWhere(step.Where))
	}
	p.differences(step.Differences, sides{from: "before", to: "after", same: "no change", lost: "only before", gained: "only after"})
}

func (p *page) fleet(fleet Fleet) {
	p.heading("Fleet of %s with %s: %s", count(fleet.Size, "machine"), fleet.Machine, describeWhere(fleet.Where))
	var rows [][]string
	for _, v := range fleet.Usual {
		rows = append(rows, []string{v.Name, v.Value})
	}
	p.list("usual versions", nil, rows, maxRows)
	if fleet.Size == 1 {
		return
	}
	p.differences(fleet.Differences, sides{from: "usual", to: "here", same: "all alike", lost: "missing", gained: "too few have"})

	rows = nil
	for _, o := range fleet.Outliers {
		others := ""
		if o.Others > 0 {
			others = "and " + count(o.Others, "other band")
		}
		rows = append(rows, []string{describeWhere(o.Where), o.World, o.What, formatGBps(o.Usual), formatGBps(o.GBps), formatPercent(o.Percent), others})
	}
	p.list("outliers, in GB/s", []string{"", "", "furthest behind in", "usual", "here", "median change"}, rows, maxRows)
}

func (p *page) baseline(b *Baseline) {
	if b.Path == "" {
		p.heading("Baseline: not written")
	} else {
		p.heading("Baseline: wrote %s, with the median of %s in %s", b.Path, count(b.Figures, "figure"), count(len(b.Used), "report"))
	}
	var rows [][]string
	for _, left := range b.LeftOut {
		rows = append(rows, []string{left.Reason, describeWhere(Where{Reports: left.Reports})})
	}
	p.list("left out", nil, rows, maxRows)
}

func (p *page) conclusion(c *Comparison) {
	p.heading("Result")
	for _, note := range firstOf(c.Notes, maxRows) {
		p.line("  note: " + note)
	}
	p.more(len(c.Notes) - maxRows)
	// Each status has its own share of the rows, so that a thousand failures do not hide an outlier.
	for _, alike := range partition.By(c.Findings, func(f Finding) int { return int(f.ExitStatus) }) {
		for _, finding := range firstOf(alike, maxRows) {
			p.line("  " + strings.TrimPrefix(describeWhere(finding.Where)+": ", ": ") + finding.Reason)
		}
		p.more(len(alike) - maxRows)
	}
	if c.Outliers != "" {
		p.wholeLine("  outliers: " + c.Outliers)
	}
	if c.Drain != "" {
		p.wholeLine("  failed by their own reports: " + c.Drain)
	}
	if !slices.ContainsFunc(c.Reports, func(r Report) bool { return r.Hardware }) {
		p.line("  no real GPU was tested")
	}
	if len(c.Findings) == 0 {
		p.line("  nothing has failed, and no bandwidth is slower than the tolerance and the noise allow")
	}
	p.line(fmt.Sprint("  exit status ", int(c.ExitStatus)))
}
