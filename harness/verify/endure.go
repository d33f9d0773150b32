package verify

import (
	"errors"
	"fmt"
	"iter"

	"github.com/allcheck/allcheck/internal/alarm"
)

// Endure runs programs until one is wrong on any rank, as [Runner.Sweep] does. It takes them one at a time, so there may be any number.
// It shrinks nothing, since what only a long run shows takes that run to show again: the outcome's Smallest is the whole
// program that failed, and its Wrong says how many calls came before that.
func (r *Runner) Endure(programs iter.Seq[Program]) (Outcome, error) {
	var outcome Outcome
	calls := 0
	for p := range programs {
		if err := outcome.record(p, r.Run(p)); err != nil {
			return outcome, fmt.Errorf("after %s: %w", counted(calls, "call"), err)
		}
		if outcome.Wrong != nil {
			outcome.Wrong = fmt.Errorf("after %s that were right: %w", counted(calls, "call"), outcome.Wrong)
			alarm.Raise(r.rank.Context(), outcome.Wrong)
		}
		isWrong, err := r.holdsOnAnyRank(outcome.Wrong != nil)
		if err != nil {
			return outcome, errors.Join(outcome.Wrong, err)
		}
		if isWrong {
			outcome.Smallest = p
			return outcome, nil
		}
		calls += len(p)
	}
	return outcome, nil
}
