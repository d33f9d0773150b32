package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/harness/internal/engine"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Under ginkgo -p, the verdict is reached in another process than the spec's. A report entry carries what it needs there.
const markName = "allcheck"

func markSpec(mark verdict.Spec) {
	encoded, _ := json.Marshal(mark) // it holds only text and a bool
	ginkgo.AddReportEntry(markName, string(encoded), ginkgo.ReportEntryVisibilityNever)
}

func platformOf(identities []engine.Identity) verdict.Platform {
	first := identities[0]
	platform := verdict.Platform{Ranks: len(identities), Device: first.Name, Library: first.Library, Hardware: first.Hardware}
	if platform.Notes = slices.Clone(first.Notes); len(first.Emulated) > 0 {
		platform.Notes = append(platform.Notes, "emulated: "+strings.Join(first.Emulated, "; "))
	}
	return platform
}

func (d *driver) judge(report ginkgo.Report) {
	var selected []verdict.Spec
	for _, spec := range report.SpecReports {
		if result, counts := resultOf(spec); counts {
			result.Text, result.Known = strings.TrimSpace(spec.FullText()), d.knownReason(spec)
			selected = append(selected, result)
		}
	}
	v := verdict.Of(selected)
	fmt.Printf("\n%s\n", v.Summary(d.pool.Config.Seed))
	for _, warning := range d.plan.Warnings {
		fmt.Println("WARNING:", warning)
	}
	if d.plan.PassedOver != nil {
		fmt.Println("WARNING:", d.plan.PassedOver)
	}
	if d.invocation != nil {
		d.invocation.Status = v.Status
	}
	if v.Reason != "" && report.SuiteSucceeded {
		ginkgo.Fail(v.Reason)
	}
}

// resultOf returns false for a spec that the filters left out, and for a suite-level node that did not fail.
func resultOf(spec ginkgo.SpecReport) (result verdict.Spec, counts bool) {
	for _, label := range spec.Labels() {
		if backend, ok := strings.CutPrefix(label, backendLabel); ok {
			result.Backend = backend
		}
	}
	var marked verdict.Outcome
	for _, entry := range spec.ReportEntries {
		var mark verdict.Spec
		if entry.Name == markName && json.Unmarshal([]byte(entry.StringRepresentation()), &mark) == nil {
			if mark.Remarks != nil {
				result.Remarks = verdict.AddRemarks(result.Remarks, mark.Remarks...)
			} else if marked = mark.Outcome; marked == "" {
				result.Ran = mark.Ran
			}
		}
	}
	switch {
	case spec.Failed() && (marked == verdict.Unavailable || marked == verdict.Unhealthy):
		result.Outcome = marked
	case spec.State == types.SpecStateInterrupted:
		result.Outcome = verdict.NotRun
	case spec.Failed():
		result.Outcome = verdict.Failed
	case spec.LeafNodeType != types.NodeTypeIt, spec.State == types.SpecStateSkipped && spec.NumAttempts == 0:
		return result, false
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
