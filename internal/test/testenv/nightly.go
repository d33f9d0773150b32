package testenv

import (
	"os"
	"testing"
)

// Nightly skips the test unless TEST_NIGHTLY is set, as it is in .ci/nightly. It is for a test that takes too long for every change.
func Nightly(tb testing.TB) {
	tb.Helper()
	if os.Getenv("TEST_NIGHTLY") == "" {
		tb.Skip("it is slow: set TEST_NIGHTLY to run it")
	}
}
