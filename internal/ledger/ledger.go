// Package ledger is the one record of a run: all that the user asked for, and all that was found, as soon as it was.
//
// A ledger is only ever added to. The exit status (status.go), the summary and the reports (report.go) are worked out from
// it alone, so no later event can take a failure back, and what was asked for is not checked until an event says so (entries.go).
package ledger

import (
	"cmp"
	"slices"
	"sync"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Ledger is safe for concurrent use. The zero value has been asked for nothing, and is no pass.
type Ledger struct {
	mu sync.Mutex
	// record has the run's description, and the specs, figures and suspects so far.
	record report.Report
	asks   []Ask
	checks []report.Entry
	// results are those of the specs in record.
	results  []verdict.Spec
	findings []report.Finding
	// open are the findings of specs that have not ended.
	open []openFinding
	// isComplete means that the run came to the end of what it had to do. isCutShort means that something stopped it.
	isComplete bool
	isCutShort bool
	// noTime, if set, is why whatever has not been checked by now never will be.
	noTime string
}

// Ask is something that the user asked for.
type Ask struct {
	report.Ask
	// IfUnchecked is the entry's reason if nothing comes to check it.
	IfUnchecked string
}

// Spec is what became of one spec.
type Spec struct {
	// Result is for the verdict, and Entry for the reports. They have the same text and outcome.
	Result verdict.Spec
	Entry  report.Spec
	Marks  []report.Mark
}

// openFinding is a finding of a spec that is still running, with what is known of that.
type openFinding struct {
	finding report.Finding
	spec    Spec
}

// Describe changes what the reports say of the run itself, such as its settings and its inventory. None of that bears on the verdict.
func (l *Ledger) Describe(change func(*report.Report)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.record)
}

// Ask adds entries, unless they are there already. Each prevents a pass until it is met.
func (l *Ledger) Ask(asks ...Ask) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ask(asks...)
}

func (l *Ledger) ask(asks ...Ask) {
	for _, ask := range asks {
		if !slices.ContainsFunc(l.asks, func(other Ask) bool { return other.Ask == ask.Ask }) {
			l.asks = append(l.asks, ask)
		}
	}
}

// Check records one check of something that was asked for. Of several checks of one entry, the worst counts.
// A check of something that was not asked for is ignored.
func (l *Ledger) Check(check report.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.checks = append(l.checks, check)
}

// Accuse records suspects that no spec has named.
func (l *Ledger) Accuse(suspects ...report.Suspect) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record.Accuse(suspects...)
}

// Fail records what has gone wrong outside any spec. The status must not be a pass.
func (l *Ledger) Fail(status verdict.Status, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.findings = append(l.findings, report.Finding{ExitStatus: status, Message: message})
}

// CutShort records that the run was stopped, and why.
func (l *Ledger) CutShort(reason string) {
	l.Fail(verdict.NoRun, reason)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isCutShort = true
}

// OutOfTime records that the deadline has ended the run. That prevents a pass, but is no finding:
// whatever has failed by then decides the status, and the reason is that of all that was left unchecked.
func (l *Ledger) OutOfTime(reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noTime = cmp.Or(l.noTime, reason)
}

// IsOutOfTime reports whether [Ledger.OutOfTime] has been called.
func (l *Ledger) IsOutOfTime() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.noTime != ""
}

// Complete records that every spec has been added.
func (l *Ledger) Complete() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isComplete = true
}

// Found records a failure of a spec that is still running. The spec will end with no better an outcome, even if it never ends.
func (l *Ledger) Found(failed Spec) {
	l.mu.Lock()
	defer l.mu.Unlock()
	finding := findingOf(failed)
	if !slices.Contains(l.findings, finding) {
		l.findings = append(l.findings, finding)
	}
	l.open = append(l.open, openFinding{finding: finding, spec: failed})
}

func findingOf(failed Spec) report.Finding {
	return report.Finding{
		ExitStatus: failed.Entry.Outcome.Status(),
		Spec:       failed.Entry.Text,
		Outcome:    failed.Entry.Outcome,
		Message:    failed.Entry.Message,
		Replay:     failed.Entry.Replay,
	}
}

// End records a spec that has ended, and returns its entry in the reports. That has the outcome of its gravest
// finding if it ended any better, as after an interrupt or a retry.
func (l *Ledger) End(spec Spec) report.Spec {
	l.mu.Lock()
	defer l.mu.Unlock()
	isOwn := func(o openFinding) bool { return o.finding.Spec == spec.Entry.Text }
	isNewFailure := spec.Entry.Failed()
	endedWell := spec.Entry.Outcome == verdict.Passed
	for _, o := range slices.Backward(l.open) { // of equally grave findings, the latest says the most
		if !isOwn(o) {
			continue
		}
		if !isGraver(spec.Entry.Outcome.Status(), o.finding.ExitStatus) {
			isNewFailure = false
		}
		spec = spec.heldTo(o.finding)
	}
	l.open = slices.DeleteFunc(l.open, isOwn)
	if endedWell && spec.Entry.Failed() {
		spec.Entry.Message += "\nit passed when it was tried again, which does not undo that"
	}
	if isNewFailure {
		l.findings = append(l.findings, findingOf(spec))
	}

	l.results = append(l.results, spec.Result)
	l.record.Add(spec.Entry, spec.Marks...)
	l.record.Hardware = l.record.Hardware || spec.Result.Ran.Hardware
	l.addChecksOf(spec)
	if backend := spec.Result.Backend; backend != "" {
		l.ask(Backend(backend))
	}
	return spec.Entry
}

// heldTo returns the spec with the finding's outcome and message, unless its own are at least as grave.
func (s Spec) heldTo(finding report.Finding) Spec {
	if !isGraver(finding.ExitStatus, s.Entry.Outcome.Status()) {
		return s
	}
	s.Result.Outcome = finding.Outcome
	s.Entry.Outcome = finding.Outcome
	s.Entry.Message = finding.Message
	s.Entry.Replay = finding.Replay
	return s
}

// addChecksOf lets a known failure excuse a limit that was measured and missed, and what the spec was itself the check of.
// It does not excuse a limit that was never measured.
func (l *Ledger) addChecksOf(spec Spec) {
	for _, mark := range spec.Marks {
		if spec.Result.Outcome != verdict.KnownFailure {
			l.checks = append(l.checks, mark.Checks...)
			continue
		}
		excused := slices.Clone(mark.Attempted)
		for _, check := range mark.Checks {
			if check.State == report.NotMet {
				excused = append(excused, check.Ask)
			} else if !slices.Contains(mark.Attempted, check.Ask) {
				l.checks = append(l.checks, check)
			}
		}
		for _, ask := range excused {
			l.checks = append(l.checks, report.Entry{Ask: ask, State: report.Met, Reason: "excused, since this is known to fail: " + spec.Result.Text})
		}
	}
}
