package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/allcheck/allcheck/internal/callsite"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// specRecord is what became of one spec.
type specRecord struct {
	ledger.Spec
	// findings are the failures that the driver recorded while the spec ran.
	// retried has instead the first that only Ginkgo saw, if it then gave the spec another attempt.
	findings []ledger.Spec
	retried  []ledger.Spec
}

// of returns the spec as it stands with this finding.
func (f finding) of(spec ginkgo.SpecReport) ledger.Spec {
	marked := marksOf(spec)
	result := resultOf(spec, f.Outcome, marked)
	entry := entryOf(spec, result, marked)
	entry.Message = f.Message
	entry.Replay = f.Replay
	return ledger.Spec{Result: result, Entry: entry}
}

// specReader turns Ginkgo's reports into records.
type specReader struct {
	known []settings.KnownFailure
	// isOutOfTime means that the timeout of the whole suite has passed, which is no failure of the spec that it stops.
	isOutOfTime bool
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
	result := resultOf(spec, outcome, marked)
	result.Known = knownReason(r.known, spec)
	record.Spec = ledger.Spec{Result: result, Entry: entryOf(spec, result, marked), Marks: reportMarks}
	for _, f := range marked.Findings {
		record.findings = append(record.findings, f.of(spec))
	}
	wasRetried := spec.MaxFlakeAttempts > 1 && spec.NumAttempts > 1 && len(spec.AdditionalFailures) > 0
	if wasRetried && marked.Findings == nil {
		first := finding{Outcome: verdict.Failed, Message: spec.AdditionalFailures[0].Failure.Message}
		record.retried = []ledger.Spec{first.of(spec)}
	}
	return record, true
}

func resultOf(spec ginkgo.SpecReport, outcome verdict.Outcome, marked mark) verdict.Spec {
	result := verdict.Spec{
		Outcome:  outcome,
		Backend:  labelValue(spec, backendLabel),
		Text:     nameOf(spec),
		Remarks:  marked.Remarks,
		Choices:  marked.Choices,
		Declined: marked.Declined,
	}
	result.Ranks, _ = strconv.Atoi(labelValue(spec, ranksLabel)) // 0 outside any world, or for a label of the suite's own
	for _, label := range spec.Labels() {
		if area, ok := strings.CutPrefix(strings.ToLower(label), areaLabel); ok {
			result.Areas = append(result.Areas, area)
		}
	}
	if marked.Ran != nil {
		result.Ran = *marked.Ran
	}
	return result
}

// wasBegun is false for a spec that the filters left out, or that the run never came to.
func wasBegun(spec ginkgo.SpecReport) bool {
	return spec.State != types.SpecStateSkipped || spec.NumAttempts > 0
}

func (r specReader) outcomeOf(spec ginkgo.SpecReport, marked mark, reportMarks []report.Mark) (verdict.Outcome, bool) {
	switch {
	case spec.State == types.SpecStateTimedout && r.isOutOfTime:
		return verdict.NotRun, true
	case spec.Failed():
		return outcomeOfFailed(spec, marked, reportMarks), true
	case spec.LeafNodeType != types.NodeTypeIt:
		return "", false
	case !wasBegun(spec):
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
	isUnhealthy := slices.ContainsFunc(reportMarks, func(m report.Mark) bool { return m.Unhealthy })
	switch {
	case marked.Outcome == verdict.Unavailable, marked.Outcome == verdict.Unhealthy:
		return marked.Outcome
	case spec.State == types.SpecStateInterrupted:
		return verdict.NotRun
	case spec.State == types.SpecStateFailed && isUnhealthy:
		return verdict.Unhealthy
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
		Text:     result.Text,
		Backend:  result.Backend,
		Ranks:    result.Ranks,
		Area:     labelValue(spec, areaLabel),
		Outcome:  result.Outcome,
		Declined: result.Declined,
		Seconds:  spec.RunTime.Seconds(),
		Output:   outputOf(spec),
		Choices:  result.Choices,
	}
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
