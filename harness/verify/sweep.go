package verify

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/alarm"
)

// Outcome is what became of a sweep. But for Wrong, it is the same on every rank.
type Outcome struct {
	// Checked counts the programs that were run and judged.
	Checked int
	// NotChecked and NotRun say why others were not: they cannot be judged, or do not fit in memory.
	NotChecked, NotRun []string
	// Declined says, once for each reason, why the machine could not be called in the mode of others.
	Declined []string
	// Smallest is set if any rank found a wrong result. It is the least that was found to fail like that.
	Smallest Program
	// Wrong describes the first failure, and what it shrinks to, on the ranks where it was.
	Wrong error
}

// agreeEvery is how many programs a sweep makes between asking whether any rank has found a failure.
const agreeEvery = 128

// Sweep runs programs until one is wrong on any rank, and shrinks that. A wrong result is in the outcome, and is no error.
// An error is the device's or the store's, after which the ranks are out of step.
func (r *Runner) Sweep(programs ...Program) (Outcome, error) {
	var outcome Outcome
	// One allocation serves them all. If there is no room for that, each batch tries for what it needs.
	if err := r.reserveForAll(programs); err != nil && !isRoomError(err) && !isDeclined(err) {
		return outcome, err
	}
	const none = math.MaxInt
	ownFirstWrong := none
	for i, p := range programs {
		if err := outcome.record(p, r.Run(p)); err != nil {
			return outcome, errors.Join(outcome.Wrong, err)
		}
		if outcome.Wrong != nil && ownFirstWrong == none {
			alarm.Raise(r.rank.Context(), outcome.Wrong)
			ownFirstWrong = i
		}
		if done := i + 1; done%agreeEvery != 0 && done != len(programs) {
			continue
		}
		agreedWrong, err := r.agree(ownFirstWrong, slices.Min)
		if err != nil {
			return outcome, errors.Join(outcome.Wrong, err)
		}
		if agreedWrong == none {
			continue
		}
		if agreedWrong != ownFirstWrong { // what came later here may only be a consequence
			outcome.Wrong = nil
		}
		return r.explain(outcome, programs[agreedWrong])
	}
	return outcome, nil
}

// reserveForAll makes the arena large enough for any of the programs, in the memory that the first uses.
func (r *Runner) reserveForAll(programs []Program) error {
	if len(programs) == 0 {
		return nil
	}
	modes := programs[0].modes()
	if err := r.checkHas(modes); err != nil {
		return err
	}
	return r.reserveAt(locationFor(legalMemory(modes)), largestRoom(programs, r.world.Size))
}

// largestRoom returns enough memory for any batch of any of the programs.
func largestRoom(programs []Program, ranks int) int {
	largest := 0
	for _, p := range programs {
		for _, batch := range p.batches() {
			largest = max(largest, batch.room(ranks))
		}
	}
	return largest
}

// record notes what [Runner.Run] returned for a program. It returns that error only if the ranks are out of step after it.
func (o *Outcome) record(p Program, err error) error {
	switch {
	case err == nil:
		o.Checked++
	case errors.Is(err, ErrNotChecked):
		o.NotChecked = append(o.NotChecked, err.Error())
	case isRoomError(err):
		o.NotRun = append(o.NotRun, fmt.Sprintf("%s: %v", p[0], err))
	case isDeclined(err):
		if !slices.Contains(o.Declined, err.Error()) {
			o.Declined = append(o.Declined, err.Error())
		}
	case errors.Is(err, ErrWrong):
		o.Checked++
		if o.Wrong == nil {
			o.Wrong = err
		}
	default:
		return err
	}
	return nil
}

// explain shrinks a program that has failed on some rank, and adds what it learns to the outcome. All ranks must call it.
func (r *Runner) explain(outcome Outcome, failed Program) (Outcome, error) {
	t := trial{runner: r, deadline: time.Now().Add(r.timing.ShrinkTime), attempts: 1}
	notes := ""
	if !t.failsEveryTime(failed) {
		notes = "\nit does not fail every time"
		t.attempts = Attempts
	}
	outcome.Smallest = failed
	if t.fails(failed) {
		outcome.Smallest = shrink(failed, t.fails)
	} else {
		notes = "\nit did not fail again by itself, so the calls before it may matter: leave out the calls setting to replay them"
	}
	if !slices.Equal(outcome.Smallest, failed) {
		notes += "\nit shrinks to: " + outcome.Smallest.brief()
		if t.wrong != nil {
			notes += "\n  " + t.wrong.Error()
		}
	}

	if outcome.Wrong != nil {
		outcome.Wrong = fmt.Errorf("%w%s", outcome.Wrong, notes)
	}
	if t.err != nil {
		return outcome, errors.Join(outcome.Wrong, fmt.Errorf("while shrinking a failure: %w", t.err))
	}
	return outcome, nil
}
