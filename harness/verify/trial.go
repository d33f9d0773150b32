package verify

import (
	"errors"
	"slices"
	"time"
)

// trial tries programs on all ranks, which get the same answers.
// Once its time is up on any rank, or the device has failed, it runs nothing more and no program fails.
type trial struct {
	runner   *Runner
	deadline time.Time
	// attempts is how often a program is run, each time with other data, before it counts as passing.
	attempts int
	isOver   bool
	// wrong is this rank's account of the last program that failed, if it failed here.
	wrong error
	// err is the device's or the store's.
	err error
}

// What one attempt came to on one rank. The ranks agree on the greatest.
const (
	attemptPassed = iota
	attemptPassedTooLate
	attemptFailed
)

// failsEveryTime reports whether the program fails a few times in a row.
func (t *trial) failsEveryTime(p Program) bool {
	const times = 3
	for range times {
		if !t.fails(p) {
			return false
		}
	}
	return true
}

// fails reports whether any attempt at the program gives a wrong result on any rank.
func (t *trial) fails(p Program) bool {
	for _, attempt := range p.Repeat(t.attempts) {
		if t.isOver {
			break
		}
		result, err := t.attempt(attempt)
		if result == attemptFailed {
			return true
		}
		t.err = err
		t.isOver = err != nil || result == attemptPassedTooLate
	}
	return false
}

// attempt runs the program once, and returns the result that the ranks agree on.
func (t *trial) attempt(p Program) (int, error) {
	own := attemptPassed
	var wrong error
	switch err := t.runner.Run(p); {
	case errors.Is(err, ErrWrong):
		own = attemptFailed
		wrong = err
	case err != nil && !errors.Is(err, ErrNotChecked) && !isRoomError(err) && !isDeclined(err):
		return attemptPassed, err
	case time.Now().After(t.deadline):
		own = attemptPassedTooLate
	}
	agreed, err := t.runner.agree(own, slices.Max)
	if err != nil {
		return attemptPassed, err
	}
	if agreed == attemptFailed {
		t.wrong = wrong
	}
	return agreed, nil
}
