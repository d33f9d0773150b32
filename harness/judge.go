package harness

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Under ginkgo -p, the verdict is reached in another process than the spec's. A report entry carries what it needs there.
const markName = "allcheck"

func markSpec(mark verdict.Spec) {
	encoded, _ := json.Marshal(mark) // it holds only text and a bool
	ginkgo.AddReportEntry(markName, string(encoded), ginkgo.ReportEntryVisibilityNever)
}

// markFindings keeps what a body has found besides its outcome, in a mark of its own.
func markFindings(outcome engine.Outcome) {
	if mark := (verdict.Spec{Remarks: outcome.Remarks, Choices: outcome.Choices}); hasFindings(mark) {
		markSpec(mark)
	}
}

func hasFindings(mark verdict.Spec) bool { return mark.Remarks != nil || mark.Choices.String() != "" }

func platformOf(identities []engine.Identity) verdict.Platform {
	first := identities[0]
	platform := verdict.Platform{Ranks: len(identities), Device: first.Name, Library: first.Library, Hardware: first.Hardware}
	if platform.Notes = slices.Clone(first.Notes); len(first.Emulated) > 0 {
		platform.Notes = append(platform.Notes, "emulated: "+strings.Join(first.Emulated, "; "))
	}
	return platform
}

// judge runs in one process, which has the results of all.
func (d *driver) judge(suite ginkgo.Report) {
	var selected []verdict.Spec
	for _, spec := range suite.SpecReports {
		if result, counts := d.resultOf(spec); counts {
			selected = append(selected, result)
			d.addToFinal(spec, result)
		}
	}
	v := verdict.Of(selected)
	d.isJudged, d.result.Status, d.final.Reason = true, v.Status, v.Reason
	if d.console != nil {
		d.console.Close()
	}
	d.say("\n" + v.Summary(d.pool.Config.Seed) + "\n")
	for _, warning := range d.warnings() {
		d.say("WARNING: " + warning + "\n")
	}
	cut := d.cutShort()
	d.accuseHosts(cut)
	d.sayWhoAndWhere()
	if v.Reason != "" && suite.SuiteSucceeded && cut == nil {
		if d.console != nil {
			d.say(v.Reason + "\n")
		}
		ginkgo.Fail(v.Reason)
	}
}

func (d *driver) warnings() []string {
	if d.plan.PassedOver != nil {
		return append(slices.Clip(d.plan.Warnings), d.plan.PassedOver.Error())
	}
	return d.plan.Warnings
}

// hasStopped reports whether Ginkgo has had reason to pass over the specs that were left.
func (d *driver) hasStopped() bool { return d.ctx.Err() != nil || d.config.FailFast && d.hasFailed }

// selects repeats Ginkgo's filters, since its report of a spec that it never reached is that of one which they left out.
func (d *driver) selects(spec ginkgo.SpecReport) bool {
	matches := func(patterns []string) bool {
		found, _ := regexp.MatchString(strings.Join(patterns, "|"), d.description+" "+spec.FullText()) // Ginkgo has compiled them
		return found
	}
	inFiles := func(filters []string) bool {
		parsed, _ := types.ParseFileFilters(filters)
		return parsed.Matches(append(slices.Clip(spec.ContainerHierarchyLocations), spec.LeafNodeLocation))
	}
	c := d.config
	labelled, _ := spec.MatchesLabelFilter(c.LabelFilter)
	return labelled && matches(c.FocusStrings) && (len(c.SkipStrings) == 0 || !matches(c.SkipStrings)) &&
		(len(c.FocusFiles) == 0 || inFiles(c.FocusFiles)) && (len(c.SkipFiles) == 0 || !inFiles(c.SkipFiles))
}

// resultOf returns false for a spec that the filters left out, and for a suite-level node that did not fail.
func (d *driver) resultOf(spec ginkgo.SpecReport) (result verdict.Spec, counts bool) {
	result.Text, result.Known = cmp.Or(strings.TrimSpace(spec.FullText()), spec.LeafNodeType.String()), d.knownReason(spec)
	for _, label := range spec.Labels() {
		if backend, ok := strings.CutPrefix(label, backendLabel); ok {
			result.Backend = backend
		}
	}
	var marked verdict.Outcome
	for _, entry := range spec.ReportEntries {
		var mark verdict.Spec
		if entry.Name == markName && json.Unmarshal([]byte(entry.StringRepresentation()), &mark) == nil {
			switch {
			case hasFindings(mark):
				result.Remarks = verdict.AddRemarks(result.Remarks, mark.Remarks...)
				result.Choices = result.Choices.With(mark.Choices)
			case mark.Outcome == "":
				marked, result.Ran = "", mark.Ran
			default:
				marked, result.Declined = mark.Outcome, mark.Declined
			}
		}
	}
	unreached := spec.State == types.SpecStateSkipped && spec.NumAttempts == 0
	switch {
	case spec.Failed() && (marked == verdict.Unavailable || marked == verdict.Unhealthy):
		result.Outcome = marked
	case spec.State == types.SpecStateInterrupted:
		result.Outcome = verdict.NotRun
	case spec.State == types.SpecStateFailed && slices.ContainsFunc(marksOf(spec), func(m report.Mark) bool { return m.TooSlow }):
		result.Outcome = verdict.TooSlow
	case spec.Failed():
		result.Outcome = verdict.Failed
	case spec.LeafNodeType == types.NodeTypeIt && unreached && d.hasStopped() && d.selects(spec):
		result.Outcome = verdict.NotRun
	case spec.LeafNodeType != types.NodeTypeIt, unreached:
		return result, false
	case spec.State == types.SpecStatePassed && verdict.Defects(result.Remarks) != nil:
		result.Outcome = verdict.KnownDefect
	case spec.State == types.SpecStatePassed:
		result.Outcome = verdict.Passed
	case marked != "":
		result.Outcome = marked
	case slices.ContainsFunc(result.Remarks, func(r verdict.Remark) bool { return r.Kind == verdict.NotRunRemark }):
		result.Outcome = verdict.TooLarge
	default:
		result.Outcome = verdict.Skipped
	}
	return result, true
}
