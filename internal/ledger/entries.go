package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// Specs asks that every spec which the filters select be run, and that some check something.
func Specs() Ask { return Ask{Ask: report.Ask{Kind: report.SpecsEntry, Name: "selected"}} }

// Backend asks that some spec run on the backend's ranks, and pass.
func Backend(name string) Ask { return Ask{Ask: report.Ask{Kind: report.BackendEntry, Name: name}} }

// Ranks asks that some spec be checked in a world of that size.
func Ranks(size int) Ask {
	return Ask{Ask: report.Ask{Kind: report.RanksEntry, Name: strconv.Itoa(size)}}
}

// Area asks that some spec of the area be checked.
func Area(name string) Ask { return Ask{Ask: report.Ask{Kind: report.AreaEntry, Name: name}} }

// entries returns what has become of each thing that was asked for. The caller holds l.mu.
func (l *Ledger) entries() []report.Entry {
	entries := make([]report.Entry, len(l.asks))
	for i, ask := range l.asks {
		entries[i].Ask = ask.Ask
		entries[i].State, entries[i].Reason = l.stateOf(ask)
	}
	return entries
}

func (l *Ledger) stateOf(ask Ask) (state report.EntryState, reason string) {
	switch ask.Kind {
	case report.SpecsEntry:
		return l.stateOfAllSpecs()
	case report.BackendEntry:
		// The known failures cannot excuse a backend on which nothing passes.
		return l.stateOfSpecs(
			func(s verdict.Spec) bool { return s.Backend == ask.Name },
			func(s verdict.Spec) bool { return s.RanOnRanks() && s.CheckedSomething() },
			"none of its specs both ran on its ranks and passed")
	case report.RanksEntry:
		return l.stateOfSpecs(func(s verdict.Spec) bool { return strconv.Itoa(s.Ranks) == ask.Name }, wasChecked, noneRan)
	case report.AreaEntry:
		return l.stateOfSpecs(func(s verdict.Spec) bool { return slices.Contains(s.Areas, ask.Name) }, wasChecked, noneRan)
	default:
		return l.stateOfChecks(ask)
	}
}

const (
	noneRan     = "all of its specs were skipped, unsupported or not run"
	notComplete = "the run did not come to its end"
)

func wasChecked(s verdict.Spec) bool {
	return s.CheckedSomething() || s.Outcome == verdict.KnownFailure
}

// hasFailed is false for a spec that could not start, which has checked nothing.
func hasFailed(s verdict.Spec) bool {
	return s.Outcome.Status() == verdict.Fail || s.Outcome.Status() == verdict.Unfit
}

// stateOfSpecs is that of an entry which is met if none of its specs has failed, and one counts.
func (l *Ledger) stateOfSpecs(isOwn, counts func(verdict.Spec) bool, ifNoneCounts string) (report.EntryState, string) {
	own := slices.DeleteFunc(l.resultsSoFar(), func(s verdict.Spec) bool { return !isOwn(s) })
	if i := slices.IndexFunc(own, hasFailed); i >= 0 {
		return report.NotMet, fmt.Sprintf("%s: %s", own[i].Outcome, own[i].Text)
	}
	switch {
	case !l.isComplete:
		return report.NotChecked, cmp.Or(l.noTime, notComplete)
	case l.noTime != "" && slices.ContainsFunc(own, verdict.Spec.WasPassedOver):
		return report.NotChecked, l.noTime
	case slices.ContainsFunc(own, counts):
		return report.Met, ""
	case len(own) == 0:
		return report.NotChecked, "the focus and the label filter selected none of its specs"
	default:
		return report.NotChecked, ifNoneCounts
	}
}

func (l *Ledger) stateOfAllSpecs() (report.EntryState, string) {
	all := func(verdict.Spec) bool { return true }
	state, reason := l.stateOfSpecs(all, verdict.Spec.CheckedSomething, "")
	switch {
	case state != report.NotMet && !l.isComplete && l.noTime != "":
		return state, "the specs did not come to their end: " + l.noTime
	case state == report.NotMet, !l.isComplete:
		return state, reason
	}
	notRun := 0
	for _, spec := range l.results {
		if spec.WasPassedOver() || spec.Outcome == verdict.Unavailable {
			notRun++
		}
	}
	switch {
	case l.noTime != "" && notRun == 0:
		return report.NotChecked, "the ranks were not shut down: " + l.noTime
	case l.noTime != "":
		return report.NotChecked, fmt.Sprintf("%d of %d specs were not run: %s", notRun, len(l.results), l.noTime)
	case notRun == 1:
		return report.NotChecked, "1 spec was not run"
	case notRun > 1:
		return report.NotChecked, fmt.Sprintf("%d specs were not run", notRun)
	case len(l.results) == 0:
		return report.NotChecked, "no spec checked anything: the focus and the label filter selected none"
	case state != report.Met:
		return report.NotChecked, "no spec checked anything: all were skipped, unsupported or known to fail"
	default:
		return report.Met, ""
	}
}

// stateOfChecks is that of an entry which only a check of its own can meet.
func (l *Ledger) stateOfChecks(ask Ask) (report.EntryState, string) {
	for _, worst := range []report.EntryState{report.NotMet, report.NotChecked, report.Met} {
		i := slices.IndexFunc(l.checks, func(check report.Entry) bool { return check.Ask == ask.Ask && check.State == worst })
		if i >= 0 {
			return worst, l.checks[i].Reason
		}
	}
	if !l.isComplete || l.isCutShort || l.noTime != "" {
		return report.NotChecked, cmp.Or(l.noTime, notComplete)
	}
	return report.NotChecked, ask.IfUnchecked
}

// resultsSoFar returns a new list of the specs that have ended, and of those that have failed and not ended.
func (l *Ledger) resultsSoFar() []verdict.Spec {
	results := slices.Clone(l.results)
	for _, spec := range l.unended() {
		results = append(results, spec.Result)
	}
	return results
}

// unended returns each spec that has a finding and no end, with its gravest finding.
func (l *Ledger) unended() []Spec {
	var specs []Spec
	for _, o := range slices.Backward(l.open) {
		i := slices.IndexFunc(specs, func(spec Spec) bool { return spec.Entry.Text == o.finding.Spec })
		if i < 0 {
			specs = append(specs, o.spec)
		} else {
			specs[i] = specs[i].heldTo(o.finding)
		}
	}
	return specs
}
