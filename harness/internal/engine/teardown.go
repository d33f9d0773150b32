package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Expect says that the body meant to provoke the error.
func (s *Session) Expect(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = append(s.expected, err.Error())
}

// isExpected goes by the text, which survives any way of wrapping an error.
func (s *Session) isExpected(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.expected, func(text string) bool { return strings.Contains(text, err.Error()) })
}

func (s *Session) checkTeardown() error {
	summary := s.worker.recorder.Summary()
	err := s.Checker.Finish(s.Context)
	if checkpoint := s.Device.Extras().Checkpoint; checkpoint != nil && err == nil {
		err = checkpoint()
	}
	if dropped := slices.DeleteFunc(slices.Concat(s.Checker.Mismatches(), summary.Misuse), s.isExpected); len(dropped) > 0 {
		return fmt.Errorf("the body passed despite misuse (r.ExpectError is for misuse that is meant):\n%w", dropped[0])
	}
	// A call that is still pending would meet the next spec's. After an error there is no next spec on these ranks.
	for i := 0; i < len(summary.Unsynced) && err == nil && summary.Err == nil; i++ {
		s.worker.setStep("syncing a stream that the body left with calls pending")
		err = s.Device.Sync(s.Context, summary.Unsynced[i])
	}
	if err != nil {
		return err
	}
	return errors.Join(s.Tensors.Free(), s.worker.recorder.Summary().Leak)
}
