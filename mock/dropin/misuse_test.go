//go:build linux

package dropin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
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

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func eachMisuse(t *testing.T, check func(t *testing.T, path string, drivers, patterns []string)) {
	paths, _ := filepath.Glob("testdata/misuse/*.c")
	NewWithT(t).Expect(len(paths)).To(BeNumerically(">", 20))
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".c"), func(t *testing.T) {
			drivers := []string{"processes", "threads"}
			if strings.Contains(read(t, path), "only: processes") {
				drivers = drivers[:1]
			}
			check(t, path, drivers, wanted(t, path))
		})
	}
}

// expectNamed runs a program and its twin. The timeout is an hour, so none of them can be found by it.
func expectNamed(t *testing.T, settings ccl.Settings, program, driver string, patterns []string) {
	t.Helper()
	g := NewWithT(t)
	output, err := run(t, settings, program, driver)
	g.Expect(err).NotTo(HaveOccurred(), "the twin, on %s:\n%s", driver, output)
	g.Expect(output).To(MatchRegexp(`^(rank \d is right\n)+$`))

	output, err = run(t, settings, program, driver, "wrong")
	g.Expect(output).NotTo(MatchRegexp(`Sanitizer|runtime error`))
	t.Logf("on %s:\n%s", driver, output)
	expectOneFinding(t, err, patterns)
}

func expectOneFinding(t *testing.T, err error, patterns []string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(err).To(MatchError(ccl.ErrMisuse))
	findings, _ := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	g.Expect(findings.Unwrap()).To(HaveLen(1), "one mistake is one finding:\n%v", err)
	for _, pattern := range patterns {
		g.Expect(err.Error()).To(MatchRegexp(pattern))
	}
}

func TestEachMisuseIsNamedAtOnceAndItsTwinPasses(t *testing.T) {
	eachMisuse(t, func(t *testing.T, path string, drivers, patterns []string) {
		program := compile(t, path)
		for _, driver := range drivers {
			expectNamed(t, nil, program, driver, patterns)
		}
		expectNamed(t, ccl.Settings{"seed": "1", "report-dir": t.TempDir()}, program, drivers[len(drivers)-1], patterns)
	})
}
