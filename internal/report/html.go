package report

import (
	"bytes"
	"embed"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

//go:embed page*.html
var pageTemplates embed.FS

//go:embed page.css
var pageStyle string

//go:embed page_print.css
var printStyle string

// maxFailures bounds the page. The list of all specs still has the rest, and report.json their messages.
const maxFailures = 100

// maxSuspects bounds it too. The table of hosts still has the rest, and report.json their evidence.
const maxSuspects = 100

// page is what page.html shows, in the order in which it does.
type page struct {
	*Report
	Style     template.CSS
	Headline  string
	Tally     []outcomeCount
	HostTable hostTable
	// FirstSuspects are shown, and MoreSuspects counts the rest.
	FirstSuspects []Suspect
	MoreSuspects  int
	// Failures are the first specs that failed, and MoreFailures counts the rest.
	Failures     []Spec
	MoreFailures int
	KnownDefects []string
	// Worlds are the columns of Matrix.
	Worlds []worldSpecs
	Matrix []matrixRow
	// Unchecked are the specs that checked nothing, in groups that have the same outcome for the same reason.
	Unchecked [][]Spec
	// Remarked are the specs that have remarks.
	Remarked   []Spec
	Curves     []curve
	HeatMaps   []heatMap
	HostGroups []hostGroup
	LogLines   []string
	Took       time.Duration
}

// html returns the content of report.html. It parses the template on each call,
// and not at start-up: every rank is this executable, and must not pay for it.
func (r *Report) html() ([]byte, error) {
	functions := template.FuncMap{
		"exclude":    Exclude,
		"tone":       toneOf,
		"resultTone": toneOfResult,
		"join":       strings.Join,
		"number":     formatNumber,
		"ranks":      func(ranks []int) string { return ranklist.Format(ranks...) },
	}
	parsed, err := template.New("page.html").Funcs(functions).ParseFS(pageTemplates, "page*.html")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, r.page())
	return out.Bytes(), err
}

func (r *Report) page() page {
	worlds := specsByWorld(r.Specs)
	p := page{
		Report:        r,
		Style:         template.CSS(pageStyle + printStyle),
		Headline:      r.headline(),
		Tally:         tally(r.Specs),
		HostTable:     newHostTable(r.HostResults()),
		FirstSuspects: r.Suspects[:min(len(r.Suspects), maxSuspects)],
		MoreSuspects:  max(len(r.Suspects)-maxSuspects, 0),
		Failures:      r.unendedFailures(),
		KnownDefects:  r.knownDefects(),
		Worlds:        worlds,
		Matrix:        matrix(worlds),
		Curves:        curves(r.Figures),
		HeatMaps:      heatMaps(r.Pairs),
		HostGroups:    hostGroups(r.Inventory.Hosts),
		LogLines:      r.logLines(),
		Took:          r.duration().Round(10 * time.Millisecond),
	}
	unchecked := slices.DeleteFunc(slices.Clone(r.Specs), func(spec Spec) bool { return !spec.checkedNothing() })
	p.Unchecked = partition.By(unchecked, func(spec Spec) string { return string(spec.Outcome) + spec.Message })
	for _, spec := range r.Specs {
		if spec.Failed() {
			p.Failures = append(p.Failures, spec)
		}
		if len(spec.Remarks) > 0 {
			p.Remarked = append(p.Remarked, spec)
		}
	}
	if len(p.Failures) > maxFailures {
		p.MoreFailures = len(p.Failures) - maxFailures
		p.Failures = p.Failures[:maxFailures]
	}
	return p
}

func (r *Report) headline() string {
	// Under "allcheck mock" the exit status is the program's own, and means nothing of ours.
	isUnfit := r.ExitStatus == verdict.Unfit && r.Program == nil
	switch {
	case r.Verdict == Pass:
		return "Passed"
	case r.Verdict == Partial:
		return "Partial: the run did not finish"
	case r.Verdict == Fail && isUnfit:
		return "Failed: correct, but too slow or unhealthy"
	case r.Verdict == Fail:
		return "Failed"
	default:
		return "Error: the check could not be made"
	}
}
