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
	wantComment = regexp.MustCompile(`(?m)^/\* want: (.*) \*/$`)
	lineComment = regexp.MustCompile(`/\* (@\d) \*/$`)
)

// wanted returns the patterns at the head of a program in testdata/misuse. In them, @1 stands for the line that is so marked.
func wanted(path, text string) []string {
	var marks, patterns []string
	for i, line := range strings.Split(text, "\n") {
		if mark := lineComment.FindStringSubmatch(line); mark != nil {
			marks = append(marks, mark[1], fmt.Sprintf(`%s:%d\b`, filepath.Base(path), i+1))
		}
	}
	for _, want := range wantComment.FindAllStringSubmatch(text, -1) {
		patterns = append(patterns, strings.NewReplacer(marks...).Replace(want[1]))
	}
	return patterns
}

func eachMisuse(t *testing.T, check func(t *testing.T, path string, drivers, patterns []string)) {
	paths, _ := filepath.Glob("testdata/misuse/*.c")
	NewWithT(t).Expect(len(paths)).To(BeNumerically(">", 20))
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".c"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			drivers, patterns := []string{"processes", "threads"}, wanted(path, string(text))
			if strings.Contains(string(text), "only: processes") {
				drivers = drivers[:1]
			}
			NewWithT(t).Expect(patterns).NotTo(BeEmpty())
			check(t, path, drivers, patterns)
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
	g.Expect(err).To(MatchError(ccl.ErrMisuse), "on %s:\n%s", driver, output)
	g.Expect(output).NotTo(MatchRegexp(`Sanitizer|runtime error`))
	findings, _ := errors.AsType[interface {
		error
		Unwrap() []error
	}](err)
	g.Expect(findings.Unwrap()).To(HaveLen(1), "on %s, one mistake is one finding:\n%v", driver, err)
	for _, pattern := range patterns {
		g.Expect(err).To(MatchError(MatchRegexp(pattern)), "on %s:\n%v", driver, err)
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
