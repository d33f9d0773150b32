//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

var (
	wantComment = regexp.MustCompile(`(?m)^(?:/\*|#) want: (.*?)(?: \*/)?$`)
	lineComment = regexp.MustCompile(`(?:/\*|#) (@\d)(?: \*/)?$`)
)

// wanted returns the patterns at the head of a test program. In them, @1 stands for the line that is so marked.
func wanted(t *testing.T, path string) []string {
	text := read(t, path)
	var marks, patterns []string
	for i, line := range strings.Split(text, "\n") {
		if mark := lineComment.FindStringSubmatch(line); mark != nil {
			marks = append(marks, mark[1], fmt.Sprintf(`%s:%d\b`, filepath.Base(path), i+1))
		}
	}
	for _, want := range wantComment.FindAllStringSubmatch(text, -1) {
		patterns = append(patterns, strings.NewReplacer(marks...).Replace(want[1]))
	}
	NewWithT(t).Expect(patterns).NotTo(BeEmpty())
	return patterns
}

// expectNamed runs a program's correct twin and then the program, and returns what the mock found in that.
// The timeout is an hour, so no mistake can be found by it.
func (s setup) expectNamed(t *testing.T, program, driver string, patterns []string) error {
	t.Helper()
	g := NewWithT(t)
	output, err := s.run(t, program, driver)
	g.Expect(err).NotTo(HaveOccurred(), "the twin, on %s:\n%s", driver, output)
	g.Expect(output).To(MatchRegexp(`^(rank \d is right\n)+$`))

	output, err = s.run(t, program, driver, "wrong")
	g.Expect(output).NotTo(MatchRegexp(`Sanitizer|runtime error`))
	t.Logf("on %s:\n%s", driver, output)
	expectOneFinding(t, err, patterns)
	return err
}

func expectNamed(t *testing.T, program, driver string, patterns []string) {
	t.Helper()
	_ = setup{}.expectNamed(t, program, driver, patterns)
}

func expectOneFinding(t *testing.T, err error, patterns []string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(err).To(MatchError(ccl.ErrMisuse))
	g.Expect(findingsOf(t, err)).To(HaveLen(1), "one mistake is one finding:\n%v", err)
	for _, pattern := range patterns {
		g.Expect(err.Error()).To(MatchRegexp(pattern))
	}
}

// Each program runs on the sanitized libraries, and in the order of a seed: as threads, if it can. A thorough run adds processes.
func TestEachMisuseIsNamedAtOnceAndItsTwinPasses(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/misuse/*.c")
	NewWithT(t).Expect(len(paths)).To(BeNumerically(">", 20))
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".c")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			strict, flags := sanitizedIfPossible(t)
			program := compile(t, path, flags...)
			patterns := wanted(t, path)
			driver := "threads"
			if strings.Contains(read(t, path), "only: processes") {
				driver = "processes"
			}
			if testenv.Thorough() {
				expectNamed(t, program, "processes", patterns)
			}
			_ = strict.expectNamed(t, program, driver, patterns)

			seeded := setup{settings: ccl.Settings{"seed": "1", "report-dir": t.TempDir()}}
			expectGoldenFindings(t, "misuse/"+name, seeded.expectNamed(t, program, driver, patterns))
		})
	}
}
