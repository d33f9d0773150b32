//go:build linux

package wheel

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachFindingFailsItsOwnTestAndIsPrintedOnce(t *testing.T) {
	t.Parallel()
	for name, workers := range map[string]string{"one process": "-n0", "xdist": "-n2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			result, failures := failuresOf(t, "test_findings.py", workers, "-rN")
			const destroyedTwice = `^allcheck: .*the stream was already destroyed at gpu.py`
			expectFailures(t, failures, map[string]string{
				"test_wrong_children":         `^allcheck: ranks disagree .*\n  rank 0  all-reduce\(sum, float32 x 16\)`,
				"test_wrong_and_fails_for_it": `(?s)assert \[1, 1\] == \[0, 0\].*allcheck: ranks disagree`,
				"test_wrong_teardown":         destroyedTwice,
				"test_wrong_then_skips":       destroyedTwice,
				"test_wrong":                  destroyedTwice,
				"test_wrong_leak_of_a_child":  `never released:\n  1 x buffer of 24 bytes`,
				"test_wrong_leak":             `never released:\n  1 x buffer of 48 bytes`,
				"test_wrong_expectation":      `"use after release" was expected at test_findings.py:\d+, and did not happen`,

				"test_wrong_assertion_after_an_expected_misuse": `assert \(1 \+ 1\) == 3`,
			})
			g.Expect(result).To(ends(1, `1 xfailed`))
			g.Expect(strings.Count(result.Output, "float32 x 16")).To(Equal(1))
			g.Expect(strings.Count(result.Output, "buffer of 48 bytes")).To(Equal(1))
		})
	}
}

func TestExpectedMistakesPassAndAFindingOfNoTestDoesNot(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(pytest(t, "--allcheck", "test_findings.py", "-k", "not wrong")).To(ends(0, `= 6 passed, 9 deselected, 1 xfailed`, `the test is expected to fail`))
	g.Expect(run(t, "MISTAKE_OF_NO_TEST=1", installed(t, "pytest"), "--allcheck", countsGPUs)).
		To(ends(1, `outside_any_test _+\nallcheck: .*already destroyed`, `= 1 passed, 1 error in .*\n$`))
}

func TestTestsOnRanks(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	result, failures := failuresOf(t, "test_ranks.py", "--colour", "red", "-n2", "--basetemp", t.TempDir())
	expectFailures(t, failures, map[string]string{
		"test_wrong_on_one_rank": `(?s)^rank 1 failed: assert 1 == 0\n.*test_ranks.py:\d+: AssertionError\n\nrank 0 had not finished, and was ended$`,
		"test_wrong_counts":      `(?s)^ranks 0-1 failed: RuntimeError: .*the count differs.*gpu.py:\d+: RuntimeError$`,
		"test_wrong_leak":        `1 x buffer of 40 bytes`,
		"test_wrong_death":       `^rank 0 was killed by SIGKILL during the test$`,
		"test_wrong_hang":        `^rank 0 did not finish in 1 s`,
		"test_wrong_marker":      `the number of ranks is 0`,
	})
	g.Expect(result).To(ends(1, `= 5 failed, 5 passed, 2 skipped, 1 xfailed, 1 error`,
		`stdout of rank 1, call -+\nhello from 1`, `stdout of rank 2, call -+\ncolour red`, `line \d+ in test_wrong_hang`,
		`test_sum\[3ranks\]`, `64 ranks need as many GPUs`, `not today`))
	g.Expect(result.Output).NotTo(ContainSubstring("the mock found misuse"))

	daemon := regexp.MustCompile(`(?m)^daemon (\d+)$`).FindStringSubmatch(result.Output)
	g.Expect(daemon).NotTo(BeNil())
	g.Expect(run(t, "cat", "/proc/"+daemon[1]+"/cmdline").Output).NotTo(ContainSubstring("time.sleep"))
}
