package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

//go:embed page.html
var pageTemplate string

//go:embed page.css
var pageStyle string

// maxFailures bounds the page. The list of all specs still has the rest, and report.json their messages.
const maxFailures = 100

// page is what the template shows.
type page struct {
	*Report
	Style        template.CSS
	Headline     string
	Took         time.Duration
	Tally        []count
	Failures     []Spec
	MoreFailures int
	Remarked     []Spec
	KnownDefects []string
	LogLines     []string
	Worlds       []world
	Matrix       []matrixRow
	Curves       []curve
	HeatMaps     []heatMap
	HostGroups   []hostGroup
}

// html parses the template only now: every rank is this executable, and must not pay for it.
func (r *Report) html() ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{
		"exclude": Exclude, "tone": tone, "join": strings.Join, "number": number,
		"ranks": func(ranks []int) string { return ranklist.Format(ranks...) },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	p := page{
		Report: r, Style: template.CSS(pageStyle), Headline: r.headline(), Took: r.duration().Round(10 * time.Millisecond),
		Tally: tally(r.Specs), Curves: curves(r.Figures), HeatMaps: heatMaps(r.Pairs), HostGroups: hostGroups(r.Inventory.Hosts),
		KnownDefects: r.knownDefects(), LogLines: r.logLines(),
	}
	p.Worlds, p.Matrix = matrix(r.Specs)
	for _, spec := range r.Specs {
		if spec.Failed() && len(p.Failures) == maxFailures {
			p.MoreFailures++
		} else if spec.Failed() {
			p.Failures = append(p.Failures, spec)
		}
		if len(spec.Remarks) > 0 {
			p.Remarked = append(p.Remarked, spec)
		}
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

func (r *Report) headline() string {
	switch {
	case r.Verdict == Pass:
		return "Passed"
	case r.Verdict == Partial:
		return "Partial: the run did not finish"
	case r.Verdict == Fail && r.ExitStatus == verdict.Unfit && r.Program == nil:
		return "Failed: correct, but too slow or unhealthy"
	case r.Verdict == Fail:
		return "Failed"
	default:
		return "Error: the check could not be made"
	}
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// number gives three digits or more, and never an exponent for a figure of ordinary size.
func number(x float64) string {
	if x >= 100 && x < 1e12 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// tone is an outcome's class in the style sheet.
func tone(outcome verdict.Outcome) string {
	switch {
	case outcome == verdict.Passed:
		return "good"
	case Spec{Outcome: outcome}.Failed():
		return "bad"
	case outcome == verdict.Unsupported || outcome == verdict.Skipped:
		return "quiet"
	default:
		return "warn"
	}
}

type count struct {
	Outcome verdict.Outcome
	Specs   int
}

func tally(specs []Spec) []count {
	var counts []count
	for _, group := range groupBy(specs, func(s Spec) verdict.Outcome { return s.Outcome }) {
		counts = append(counts, count{group[0].Outcome, len(group)})
	}
	order := []string{"bad", "good", "warn", "quiet"}
	slices.SortFunc(counts, func(a, b count) int {
		return cmp.Or(slices.Index(order, tone(a.Outcome))-slices.Index(order, tone(b.Outcome)), cmp.Compare(a.Outcome, b.Outcome))
	})
	return counts
}

type world struct {
	Name  string
	Specs []Spec
}

type matrixRow struct {
	Area  string
	Cells [][]count // by world
}

func worldName(backend string, ranks int) string {
	if backend == "" {
		return "no backend"
	}
	return backend + ", " + ranklist.Count(ranks)
}

func matrix(specs []Spec) (worlds []world, rows []matrixRow) {
	specs = slices.Clone(specs)
	slices.SortStableFunc(specs, func(a, b Spec) int {
		return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Ranks, b.Ranks), cmp.Compare(a.Text, b.Text))
	})
	areas := map[string]bool{}
	for _, spec := range specs {
		areas[spec.Area] = true
	}
	for _, group := range groupBy(specs, func(s Spec) string { return worldName(s.Backend, s.Ranks) }) {
		worlds = append(worlds, world{worldName(group[0].Backend, group[0].Ranks), group})
	}
	for _, area := range slices.Sorted(maps.Keys(areas)) {
		row := matrixRow{Area: cmp.Or(area, "other")}
		for _, w := range worlds {
			row.Cells = append(row.Cells, tally(slices.DeleteFunc(slices.Clone(w.Specs), func(s Spec) bool { return s.Area != area })))
		}
		rows = append(rows, row)
	}
	return worlds, rows
}

// hostGroup is hosts that differ only in their names and their GPUs' UUIDs, so that an odd one stands out among a thousand.
type hostGroup struct {
	Names, Models string
	Hosts         []Host
}

func hostGroups(hosts []Host) []hostGroup {
	var groups []hostGroup
	for _, alike := range groupBy(hosts, func(h Host) string { return fmt.Sprintf("%q %q %q %q", h.Driver, h.models(), h.Libraries, h.Variables) }) {
		var names []string
		for _, host := range alike {
			names = append(names, host.Name)
		}
		groups = append(groups, hostGroup{hostlist.Format(names), alike[0].models(), alike})
	}
	slices.SortStableFunc(groups, func(a, b hostGroup) int { return len(b.Hosts) - len(a.Hosts) })
	return groups
}

func (h Host) models() string {
	var parts []string
	for _, alike := range groupBy(h.GPUs, func(g GPU) string { return g.Model }) {
		parts = append(parts, fmt.Sprintf("%d × %s", len(alike), alike[0].Model))
	}
	return strings.Join(parts, ", ")
}
