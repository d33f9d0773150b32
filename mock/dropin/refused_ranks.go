package dropin

import (
	"errors"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/finding"
)

// withoutWaitsForRefusedRanks leaves out each timeout or deadlock that blames only ranks which had made a call that the mock lacks.
// Such a rank often stops there without exiting, as a thread does, or a Python process that waits in MPI's finalization.
// The findings are in the order in which they were made.
func withoutWaitsForRefusedRanks(findings []error) []error {
	var kept []error
	for _, found := range findings {
		if !isWaitForRefusedRanks(found, kept) {
			kept = append(kept, found)
		}
	}
	return kept
}

func isWaitForRefusedRanks(err error, earlier []error) bool {
	wait, isFinding := errors.AsType[*finding.Error](err)
	isWait := errors.Is(err, ccl.ErrTimeout) || errors.Is(err, ccl.ErrDeadlock)
	if !isFinding || !isWait || len(wait.AtFault) == 0 {
		return false
	}
	for _, rank := range wait.AtFault {
		if !slices.ContainsFunc(earlier, func(err error) bool { return isRefusalOf(err, rank, wait.Test) }) {
			return false
		}
	}
	return true
}

// isRefusalOf reports whether the finding is of a call that the mock lacks, in the test, by the rank or by a process that had no rank yet.
func isRefusalOf(err error, rank int, test string) bool {
	found, isFinding := errors.AsType[*finding.Error](err)
	if !isFinding || !errors.Is(err, ccl.ErrUnsupported) || found.Test != test {
		return false
	}
	return len(found.Ranks) == 0 || slices.Contains(found.Ranks, rank)
}
