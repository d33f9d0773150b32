package report

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/verdict"
)

// ReadSound is [ReadContext], but also refuses a report that no release can have written, since its parts contradict each other.
// It cannot tell an edit that was made with care.
func ReadSound(ctx context.Context, path string) (*Report, error) {
	r, err := ReadContext(ctx, path)
	if err != nil {
		return nil, err
	}
	for _, check := range []func() error{r.checkStatus, r.checkVerdict, r.checkLists} {
		if err := check(); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", FileOf(path), err)
		}
	}
	return r, nil
}

// IsBaseline reports whether this is no run's report, but only bandwidths, as "allcheck compare" writes them.
func (r *Report) IsBaseline() bool {
	return r.Verdict == Pass && r.Started.IsZero() && len(r.Specs) == 0 && len(r.Figures)+len(r.Pairs) > 0
}

// checkStatus holds the verdict against the exit status. That of "allcheck mock" may be its program's own, and so any number.
func (r *Report) checkStatus() error {
	isProgramsFailure := r.Verdict == Fail && r.Program != nil
	fits := r.Verdict == VerdictOf(r.ExitStatus)
	if r.Verdict == Partial || isProgramsFailure {
		fits = r.ExitStatus != verdict.Pass
	}
	if !fits {
		return fmt.Errorf("its verdict is %s, but its exit status is %d", r.Verdict, r.ExitStatus)
	}
	return nil
}

// checkVerdict holds the verdict against what was found. A checkpoint's is partial whatever it has found.
func (r *Report) checkVerdict() error {
	failure := r.firstFailure()
	failed := slices.IndexFunc(r.Specs, func(spec Spec) bool { return spec.Outcome == verdict.Failed })
	hasChecked := slices.ContainsFunc(r.Specs, func(spec Spec) bool { return verdict.Spec{Outcome: spec.Outcome}.CheckedSomething() })
	switch {
	case r.Verdict == Pass && failure != "":
		return fmt.Errorf("its verdict is pass, but %s", failure)
	case r.Verdict == Pass && !hasChecked && r.Program == nil && !r.IsBaseline():
		return errors.New("its verdict is pass, but none of its specs has passed")
	case r.Verdict == Fail && failure == "" && r.Reason == "" && !slices.ContainsFunc(r.Specs, Spec.Failed):
		return errors.New("its verdict is fail, but nothing in it has failed")
	case r.Verdict != Partial && failed >= 0 && r.ExitStatus != verdict.Fail:
		return fmt.Errorf("its exit status is %d, but a spec has failed, which gives 1: %.200q", r.ExitStatus, r.Specs[failed].Text)
	default:
		return nil
	}
}

// firstFailure names something that prevents a pass, or is "". An outcome or a state that only a later release knows is none.
func (r *Report) firstFailure() string {
	failures := []verdict.Outcome{verdict.Failed, verdict.Unhealthy, verdict.TooSlow, verdict.Unavailable}
	for _, spec := range r.Specs {
		if slices.Contains(failures, spec.Outcome) {
			return fmt.Sprintf("the outcome of a spec is %q: %.200q", spec.Outcome, spec.Text)
		}
	}
	switch {
	case len(r.Misuse) > 0:
		return "it lists a misuse"
	case r.Program != nil && r.Program.ExitStatus != 0:
		return fmt.Sprintf("its program's exit status is %d", r.Program.ExitStatus)
	case r.Ledger == nil:
		return ""
	case len(r.Ledger.Findings) > 0:
		return "its ledger has a finding"
	}
	for _, entry := range r.Ledger.Entries {
		if entry.State == NotMet || entry.State == NotChecked {
			return fmt.Sprintf("the state of %.200q in its ledger is %q", entry.Ask, entry.State)
		}
	}
	return ""
}

// checkLists refuses an entry that lacks what every release gives it.
func (r *Report) checkLists() error {
	if i := slices.IndexFunc(r.Specs, func(spec Spec) bool { return spec.Outcome == "" }); i >= 0 {
		return fmt.Errorf("specs[%d] has no outcome", i)
	}
	if i := slices.IndexFunc(r.Figures, func(f Figure) bool { return f.Call == "" || f.Ranks < 1 || min(f.AlgBW, f.BusBW) < 0 }); i >= 0 {
		return fmt.Errorf("figures[%d] has no call, no ranks or a bandwidth below 0", i)
	}
	if i := slices.IndexFunc(r.Pairs, func(p Pair) bool { return p.What == "" || p.Ranks < 1 || p.GBps < 0 }); i >= 0 {
		return fmt.Errorf("pairs[%d] has no call, no ranks or a bandwidth below 0", i)
	}
	return nil
}
