package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// specRecord is what became of one spec.
type specRecord struct {
	// result is for the verdict, and entry and marks are for the reports.
	result verdict.Spec
	entry  report.Spec
	marks  []report.Mark
}

// specReader turns Ginkgo's reports into records.
type specReader struct {
	known []settings.KnownFailure
	// wasPassedOver says whether a spec that Ginkgo never began would have run, had the run not stopped.
	wasPassedOver func(ginkgo.SpecReport) bool
}

// read returns false for a spec that the filters left out, and for a suite-level node that did not fail.
func (r specReader) read(spec ginkgo.SpecReport) (record specRecord, counts bool) {
	marked := marksOf(spec)
	reportMarks := reportMarksOf(spec)
	outcome, counts := r.outcomeOf(spec, marked, reportMarks)
	if !counts {
		return specRecord{}, false
	}
	result := verdict.Spec{
		Outcome:  outcome,
		Backend:  labelValue(spec, backendLabel),
		Text:     nameOf(spec),
		Known:    knownReason(r.known, spec),
		Remarks:  marked.Remarks,
		Choices:  marked.Choices,
		Declined: marked.Declined,
	}
	if marked.Ran != nil {
		result.Ran = *marked.Ran
	}
	return specRecord{result: result, entry: entryOf(spec, result, marked), marks: reportMarks}, true
}

func (r specReader) outcomeOf(spec ginkgo.SpecReport, marked mark, reportMarks []report.Mark) (verdict.Outcome, bool) {
	wasBegun := spec.State != types.SpecStateSkipped || spec.NumAttempts > 0
	switch {
	case spec.Failed():
		return outcomeOfFailed(spec, marked, reportMarks), true
	case spec.LeafNodeType != types.NodeTypeIt:
		return "", false
	case !wasBegun:
		return verdict.NotRun, r.wasPassedOver(spec)
	case spec.State != types.SpecStatePassed:
		return outcomeOfSkipped(marked), true
	case verdict.Defects(marked.Remarks) != nil:
		return verdict.KnownDefect, true
	default:
		return verdict.Passed, true
	}
}

func outcomeOfFailed(spec ginkgo.SpecReport, marked mark, reportMarks []report.Mark) verdict.Outcome {
	isTooSlow := slices.ContainsFunc(reportMarks, func(m report.Mark) bool { return m.TooSlow })
	switch {
	case marked.Outcome == verdict.Unavailable, marked.Outcome == verdict.Unhealthy:
		return marked.Outcome
	case spec.State == types.SpecStateInterrupted:
		return verdict.NotRun
	case spec.State == types.SpecStateFailed && isTooSlow:
		return verdict.TooSlow
	default:
		return verdict.Failed
	}
}

func outcomeOfSkipped(marked mark) verdict.Outcome {
	switch {
	case marked.Outcome != "":
		return marked.Outcome
	case slices.ContainsFunc(marked.Remarks, func(r verdict.Remark) bool { return r.Kind == verdict.NotRunRemark }):
		return verdict.TooLarge
	default:
		return verdict.Skipped
	}
}

// nameOf is a spec's text. A suite-level node has none, or only a title, so it is named by its job and its line.
func nameOf(spec ginkgo.SpecReport) string {
	text := textOf(spec)
	where := fmt.Sprintf("(%s at %s)", spec.LeafNodeType, callsite.Short(spec.LeafNodeLocation.FileName, spec.LeafNodeLocation.LineNumber))
	switch {
	case spec.LeafNodeType.Is(types.NodeTypeBeforeSuite | types.NodeTypeSynchronizedBeforeSuite):
		return "setting up the suite " + where
	case spec.LeafNodeType.Is(types.NodeTypeAfterSuite | types.NodeTypeSynchronizedAfterSuite | types.NodeTypeCleanupAfterSuite):
		return "cleaning up after the suite " + where
	case spec.LeafNodeType.Is(types.NodeTypeReportBeforeSuite | types.NodeTypeReportAfterSuite):
		return strings.TrimSuffix("reporting on the suite "+where+": "+text, ": ")
	case text == "":
		return "a spec with no text " + where
	default:
		return text
	}
}

// labelValue returns the rest of the spec's innermost label that has the prefix, or "".
func labelValue(spec ginkgo.SpecReport, prefix string) string {
	for _, label := range slices.Backward(spec.Labels()) {
		if value, ok := strings.CutPrefix(label, prefix); ok {
			return value
		}
	}
	return ""
}

func entryOf(spec ginkgo.SpecReport, result verdict.Spec, marked mark) report.Spec {
	entry := report.Spec{
		Text:    result.Text,
		Backend: result.Backend,
		Area:    labelValue(spec, areaLabel),
		Outcome: result.Outcome,
		Seconds: spec.RunTime.Seconds(),
		Output:  outputOf(spec),
		Choices: result.Choices,
	}
	entry.Ranks, _ = strconv.Atoi(labelValue(spec, ranksLabel)) // 0 outside any world, or for a label of the suite's own
	for _, remark := range result.Remarks {
		entry.Remarks = append(entry.Remarks, report.Remark(remark))
	}
	entry.Message, entry.Replay = messageOf(spec, result, marked.Replayable)
	return entry
}

// messageOf says why a spec did not simply pass, and how to replay that if there is a command.
func messageOf(spec ginkgo.SpecReport, result verdict.Spec, failure *replayable) (message, replay string) {
	if result.Outcome == verdict.KnownDefect {
		return strings.Join(verdict.Defects(result.Remarks), "\n"), ""
	}
	if failure != nil && failure.State == spec.State && failure.Attempt == spec.NumAttempts {
		return failure.Message, failure.Command
	}
	message = strings.TrimSpace(spec.Failure.Message)
	if spec.State == types.SpecStatePanicked {
		message = "panic: " + spec.Failure.ForwardedPanic
	}
	if result.Outcome == verdict.Failed {
		message += "\n  at " + spec.Failure.Location.String()
	}
	return message, ""
}

// outputOf returns what a failed spec printed, and the entries that any spec has added to its report.
func outputOf(spec ginkgo.SpecReport) string {
	var output strings.Builder
	if spec.Failed() {
		output.WriteString(spec.CombinedOutput())
	}
	for _, added := range spec.ReportEntries {
		if added.Visibility != types.ReportEntryVisibilityNever {
			fmt.Fprintf(&output, "%s: %s\n", added.Name, added.StringRepresentation())
		}
	}
	return output.String()
}
