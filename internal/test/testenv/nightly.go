package testenv

import (
	"os"
	"testing"
)

// IsNightly reports whether TEST_NIGHTLY is set, as it is in .ci/nightly.
func IsNightly() bool { return os.Getenv("TEST_NIGHTLY") != "" }

// Nightly skips the test unless [IsNightly]. It is for a test that takes too long for every change.
func Nightly(tb testing.TB) {
	tb.Helper()
	if !IsNightly() {
		tb.Skip("it is slow: set TEST_NIGHTLY to run it")
	}
}

// SlowUnderRace skips the test under "go test -race -short", which leaves it to .ci/nightly's run of the race detector.
// It is for a test of a whole program whose goroutines other tests also exercise.
func SlowUnderRace(tb testing.TB) {
	tb.Helper()
	if Race && testing.Short() {
		tb.Skip("it is slow under the race detector: leave out -short to run it")
	}
}
