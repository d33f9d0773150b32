package ledger

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Checkpoint returns the report of a run that goes on. Each of its lists of specs, figures, pairs and findings begins with that of every earlier one.
func (l *Ledger) Checkpoint() report.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report()
}

// Report returns the report of a run that has ended. It has even the specs that failed and never ended.
func (l *Ledger) Report() report.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.report()
	r.Specs = slices.Clip(r.Specs)
	for _, spec := range l.unended() {
		r.Specs = append(r.Specs, spec.Entry)
	}
	return r
}

func (l *Ledger) report() report.Report {
	entries := l.entries()
	r := l.record
	r.Suspects = l.suspects()
	r.Ledger = &report.Ledger{Entries: entries, Findings: l.findings}
	r.ExitStatus = l.status(entries)
	r.Reason = l.reason(entries)
	r.Verdict = report.VerdictOf(r.ExitStatus)
	if l.isCutShort || l.noTime != "" && r.ExitStatus == verdict.NoRun {
		r.Verdict = report.Partial
	}
	return r
}

// Summary is [verdict.Summary] of the specs so far.
func (l *Ledger) Summary() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return verdict.Summary(l.resultsSoFar(), l.record.Seed)
}

// Suspects returns those so far, or why there are none.
func (l *Ledger) Suspects() (suspects []report.Suspect, unblamed string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.suspects(), l.record.Unblamed
}

// suspects returns a copy, in the order of the ranks.
func (l *Ledger) suspects() []report.Suspect {
	return slices.SortedStableFunc(slices.Values(l.record.Suspects), func(a, b report.Suspect) int { return cmp.Compare(a.Rank, b.Rank) })
}
