package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// gravity lists the statuses of findings from the lightest to the gravest.
var gravity = []verdict.Status{verdict.Pass, verdict.Unfit, verdict.NoRun, verdict.BadUsage, verdict.Fail}

// isGraver reports whether a outweighs b. A status that is none of ours is a program's own failure, and ranks with [verdict.Fail].
func isGraver(a, b verdict.Status) bool {
	weight := func(status verdict.Status) int {
		if i := slices.Index(gravity, status); i >= 0 {
			return i
		}
		return len(gravity) - 1
	}
	return weight(a) > weight(b)
}

// Status is the run's exit status. The gravest finding decides it. With none, it is a pass only if the run is complete and every entry is met.
func (l *Ledger) Status() verdict.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status(l.entries())
}

// StatusOfFindings is [Ledger.Status] without the entries, for a process that makes only a part of the run.
func (l *Ledger) StatusOfFindings() verdict.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.statusOfFindings()
}

func (l *Ledger) statusOfFindings() verdict.Status {
	status := verdict.Pass
	for _, finding := range l.findings {
		if isGraver(finding.ExitStatus, status) {
			status = finding.ExitStatus
		}
	}
	return status
}

func (l *Ledger) status(entries []report.Entry) verdict.Status {
	if status := l.statusOfFindings(); status != verdict.Pass {
		return status
	}
	switch {
	case len(inState(entries, report.NotMet)) > 0:
		return verdict.Unfit
	case len(inState(entries, report.NotChecked)) > 0, len(entries) == 0, !l.isComplete, l.noTime != "":
		return verdict.NoRun
	default:
		return verdict.Pass
	}
}

func inState(entries []report.Entry, state report.EntryState) []report.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry report.Entry) bool { return entry.State != state })
}

// Unchecked has a line for each thing that was asked for and not checked, or is "" if there is none.
// It is also "" if a graver finding has stopped the run or makes them beside the point.
func (l *Ledger) Unchecked() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unchecked(l.entries())
}

func (l *Ledger) unchecked(entries []report.Entry) string {
	if isGraver(l.statusOfFindings(), verdict.Unfit) {
		return ""
	}
	var lines []string
	for _, entry := range inState(entries, report.NotChecked) {
		if entry.Kind == report.SpecsEntry { // the others follow from that
			return entry.Reason
		}
		lines = append(lines, "asked for and not checked: "+entry.Ask.String()+": "+entry.Reason)
	}
	return strings.Join(lines, "\n")
}

// reason says why the run is no pass, where no failed spec does.
func (l *Ledger) reason(entries []report.Entry) string {
	var lines []string
	for _, finding := range l.findings {
		if finding.Spec == "" {
			lines = append(lines, finding.Message)
		}
	}
	switch {
	case lines != nil:
		return strings.Join(lines, "\n")
	case !l.isComplete && l.noTime != "": // the run was abandoned, so the specs that were left are not listed
		return cmp.Or(l.unchecked(entries), "the specs did not come to their end: "+l.noTime)
	default:
		return l.unchecked(entries)
	}
}
