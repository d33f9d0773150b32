//go:build linux

package dropin

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

func TestARankThatIsOnlyLateIsNotAccused(t *testing.T) {
	NewWithT(t).Expect(run(t, nil, compile(t, "testdata/late.c"), "threads")).To(MatchRegexp(`^(rank \d is right\n){2}$`))
}

func TestAProgramThatHangsAfterItsMistakeIsEnded(t *testing.T) {
	// The first process makes the mistake. The second stays connected, and sleeps.
	_, err := run(t, ccl.Settings{"timeout": "1s"}, "sh", "-c", `"$0" threads wrong; exec "$1" hang`,
		compile(t, "testdata/misuse/op.c"), compile(t, "testdata/runtime.c"))
	expectOneFinding(t, err, []string{`the op differs`})
}

func TestARankThatOutlivesTheProgramIsEndedAndNamed(t *testing.T) {
	_, err := run(t, ccl.Settings{"timeout": "1s"}, "sh", "-c", `("$0" hang 2>/dev/null &) | head -1`, compile(t, "testdata/runtime.c"))
	expectOneFinding(t, err, []string{`was still running, and had made no call for 1s, after the program had exited`})
}
