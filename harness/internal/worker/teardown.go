package worker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/allcheck/allcheck/harness/internal/foreign"
)

// Expect says that the body meant to provoke the error, and any that it wraps.
func (s *Session) Expect(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = append(s.expected, err)
}

// firstUnexpected returns the first misuse that the body has not passed to [Session.Expect], however wrapped, or nil.
// A body expects its errors in the order that it gets them, so each search starts where the last one ended.
func (s *Session) firstUnexpected(misuses []error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := 0
	for _, misuse := range misuses {
		isMeant := func(expected error) bool { return wraps(expected, misuse) || foreign.Flattens(expected, misuse) }
		if ahead := slices.IndexFunc(s.expected[start:], isMeant); ahead >= 0 {
			start += ahead
			continue
		}
		start = slices.IndexFunc(s.expected[:start], isMeant)
		if start < 0 {
			return misuse
		}
	}
	return nil
}

// wraps is like [errors.Is], but compares by value. A body that makes one mistake twice gets two
// errors of which the recorder keeps one, and a backend's errors need not be comparable with ==.
func wraps(err, target error) bool {
	if reflect.DeepEqual(err, target) {
		return true
	}
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk that errors.As would make
	case interface{ Unwrap() error }:
		return wraps(wrapper.Unwrap(), target)
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(wrapper.Unwrap(), func(inner error) bool { return wraps(inner, target) })
	default:
		return false
	}
}

// checkTeardown returns what a body that seemed to pass has left wrong: misuse whose error it
// dropped, calls that are unmatched or pending, or anything that it made and did not release.
func (s *Session) checkTeardown() error {
	summary := s.worker.recorder.Summary()
	finishErr := s.announceEnd()
	var mismatches []error
	for _, checker := range s.checkers {
		mismatches = append(mismatches, checker.Mismatches()...)
	}
	if misuse := s.firstUnexpected(slices.Concat(mismatches, summary.Misuse)); misuse != nil {
		return fmt.Errorf("the body passed despite misuse (r.ExpectError is for misuse that is meant):\n%w", misuse)
	}
	if finishErr != nil {
		return finishErr
	}
	// A call that is still pending would meet the next spec's. After an error there is no next spec on these ranks.
	if summary.Err == nil {
		for _, stream := range summary.Unsynced {
			s.reporter.setStep("syncing a stream that the body left with calls pending")
			if err := s.Device.Sync(s.Context, stream); err != nil {
				return err
			}
		}
	}
	freeErr := s.Tensors.Free()
	return errors.Join(freeErr, s.worker.recorder.Summary().Leak)
}

// announceEnd says that this rank will make no more calls, so that a call which it skipped is named without a timeout.
func (s *Session) announceEnd() error {
	for _, checker := range s.checkers {
		if err := checker.Finish(s.Context); err != nil {
			return err
		}
	}
	if checkpoint := s.Device.Extras().Checkpoint; checkpoint != nil {
		return checkpoint()
	}
	return nil
}
