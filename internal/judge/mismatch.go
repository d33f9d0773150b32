package judge

import (
	"errors"
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/trace"
)

// Mismatch checks the op checker's error for an op that oddRank, of 2 ranks or more, has called with something different.
// The error must name what differs, and show each rank's call such that the odd one stands out.
func Mismatch(err error, differs string, oddRank, ranks int) error {
	attempt := fmt.Sprintf("an op whose %s differs on rank %d", differs, oddRank)
	if wrong := FailsAs(attempt, err, ccl.ErrMismatch); wrong != nil {
		return wrong
	}
	mismatch, ok := errors.AsType[*trace.MismatchError](err)
	if !ok {
		return fmt.Errorf("%s should fail with an error that lists the ranks' calls, and failed with: %w", attempt, err)
	}
	if wrong := Same("what the op checker says differs", mismatch.Differs, differs); wrong != nil {
		return wrong
	}
	if wrong := Same("the number of ranks whose call the op checker lists", len(mismatch.Calls), ranks); wrong != nil {
		return wrong
	}
	nextRank := (oddRank + 1) % ranks
	if shown := mismatch.Calls[oddRank].Text; shown == mismatch.Calls[nextRank].Text {
		return fmt.Errorf("the op checker shows %s for both rank %d and rank %d, want it to show that the %s differs", shown, oddRank, nextRank, differs)
	}
	return nil
}
