package report

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/verdict"
)

// doubt says why the run passes no host. It is "" if the run has passed, or would have but for its suspects.
func (r *Report) doubt() string {
	if r.Verdict == Pass {
		return ""
	}
	if findings := r.findingsOutsideSpecs(); len(findings) > 0 {
		return firstLine(findings[0].Message)
	}
	if doubt := cmp.Or(r.doubtOfFailures(), r.doubtOfEntries(), r.doubtOfSpecsNotRun()); doubt != "" {
		return doubt
	}
	if r.Verdict == Fail && r.Reason == "" && len(r.Suspects) > 0 && slices.ContainsFunc(r.Specs, Spec.Failed) {
		return ""
	}
	return cmp.Or(firstLine(r.Reason), "the run's verdict is "+string(r.Verdict))
}

func (r *Report) doubtOfFailures() string {
	for _, spec := range slices.Concat(r.Specs, r.unendedFailures()) {
		switch {
		case !spec.Failed(), spec.OthersPassed:
		case !isFault(spec.Outcome.Status()):
			return spec.describeFailure()
		case len(r.Suspects) > 0:
			return "a spec failed, and was not shown to pass without the suspects: " + spec.Text
		default:
			return "a spec failed, and singles out no host: " + spec.Text
		}
	}
	return ""
}

// doubtOfEntries passes over an entry that has failed with one of its specs, since that spec says whom it clears.
// Any other, such as a floor or a burn-in, is of the job as a whole, which a suspect spoils for all.
func (r *Report) doubtOfEntries() string {
	if r.Ledger == nil {
		return ""
	}
	ofEachHost := []EntryKind{SpecsEntry, BackendEntry, RanksEntry, AreaEntry, ExpectationEntry, TimingEntry}
	for _, entry := range r.Ledger.Entries {
		switch {
		case entry.State == Met, entry.State == NotMet && slices.Contains(ofEachHost, entry.Kind):
		case entry.State == NotMet:
			return "the job as a whole has missed: " + entry.Ask.String()
		case entry.Kind == SpecsEntry && entry.Reason != "":
			return firstLine(entry.Reason)
		default:
			return joinNonEmpty(": ", entry.Ask.String(), firstLine(entry.Reason))
		}
	}
	return ""
}

// doubtOfSpecsNotRun is needed since a failure hides them in the ledger's entry for the specs.
func (r *Report) doubtOfSpecsNotRun() string {
	for _, spec := range r.Specs {
		if spec.Outcome == verdict.NotRun && !spec.Declined {
			return "not every spec was run, such as: " + spec.Text
		}
	}
	return ""
}
