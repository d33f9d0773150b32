package report

import (
	"bytes"
	"embed"
	"html/template"
	"strings"
	"time"

	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/verdict"
)

//go:embed page*.html
var pageTemplates embed.FS

//go:embed page.css
var pageStyle string

// maxFailures bounds the page. The list of all specs still has the rest, and report.json their messages.
const maxFailures = 100

// page is what page.html shows, in the order in which it does.
type page struct {
	*Report
	Style    template.CSS
	Headline string
	Tally    []outcomeCount
	// Failures are the first specs that failed, and MoreFailures counts the rest.
	Failures     []Spec
	MoreFailures int
	KnownDefects []string
	// Worlds are the columns of Matrix.
	Worlds []worldSpecs
	Matrix []matrixRow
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
		"exclude": Exclude,
		"tone":    toneOf,
		"join":    strings.Join,
		"number":  formatNumber,
		"ranks":   func(ranks []int) string { return ranklist.Format(ranks...) },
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
		Report:       r,
		Style:        template.CSS(pageStyle),
		Headline:     r.headline(),
		Tally:        tally(r.Specs),
		Failures:     r.unendedFailures(),
		KnownDefects: r.knownDefects(),
		Worlds:       worlds,
		Matrix:       matrix(worlds),
		Curves:       curves(r.Figures),
		HeatMaps:     heatMaps(r.Pairs),
		HostGroups:   hostGroups(r.Inventory.Hosts),
		LogLines:     r.logLines(),
		Took:         r.duration().Round(10 * time.Millisecond),
	}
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
