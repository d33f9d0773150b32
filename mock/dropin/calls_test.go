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
	callCaseStart = regexp.MustCompile(`^CASE\((\w+)\)`)
	resultComment = regexp.MustCompile(`^/\* result: (\d+) \*/$`)
)

// callCase is a case of testdata/calls that can make a mistake.
type callCase struct {
	name string
	// finding is a pattern for what the mock must say. result is what the failing call must return, or "" for any failure.
	finding, result string
}

func callCasesIn(t *testing.T, path string) []callCase {
	var cases []callCase
	var next callCase
	for i, line := range strings.Split(read(t, path), "\n") {
		if want := wantComment.FindStringSubmatch(line); want != nil {
			next.finding = want[1]
		}
		if result := resultComment.FindStringSubmatch(line); result != nil {
			next.result = result[1]
		}
		if start := callCaseStart.FindStringSubmatch(line); start != nil && next.finding != "" {
			next.name = start[1]
			cases = append(cases, next)
			next = callCase{}
		}
		if mark := lineComment.FindStringSubmatch(line); mark != nil {
			current := &cases[len(cases)-1]
			current.finding = strings.ReplaceAll(current.finding, mark[1], fmt.Sprintf(`%s:%d\b`, filepath.Base(path), i+1))
		}
	}
	NewWithT(t).Expect(cases).NotTo(BeEmpty())
	return cases
}

const allRanksAreRight = `^(rank \d is right\n){3}$`

func TestCallsThatNCCLsGuideAllowsPassAndThoseThatItForbidsAreNamed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"groups", "in_progress", "collectives", "registration", "one_sided"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := "testdata/calls/" + name + ".c"
			strict, flags := sanitizedIfPossible(t)
			program := compile(t, path, flags...)
			g := NewWithT(t)
			g.Expect(strict.run(t, program, "threads", "all")).To(MatchRegexp(allRanksAreRight))
			g.Expect(strict.run(t, program, "processes", "all")).To(MatchRegexp(allRanksAreRight))
			drivers := []string{"threads"}
			if testenv.Thorough() {
				drivers = append(drivers, "processes")
			}
			for _, c := range callCasesIn(t, path) {
				for _, driver := range drivers {
					t.Run(c.name+" on "+driver, func(t *testing.T) { c.expectNamed(t, strict, program, driver) })
				}
			}
		})
	}
}

func (c callCase) expectNamed(t *testing.T, s setup, program, driver string) {
	output, err := s.run(t, program, driver, c.name, "wrong")
	g := NewWithT(t)
	g.Expect(output).NotTo(MatchRegexp(`Sanitizer|runtime error`))
	expectOneFinding(t, err, []string{c.finding})
	if c.result != "" {
		g.Expect(output).To(ContainSubstring(" gave " + c.result + "\n"))
	}
}

// The cases check their data, which is right only if each call has read its input before any wrote over it.
func TestOverlappingBuffersRunIfTheyAreAllowed(t *testing.T) {
	t.Parallel()
	s, flags := sanitizedIfPossible(t)
	program := compile(t, "testdata/calls/collectives.c", flags...)
	s.settings = ccl.Settings{"allow-overlap": "true"}
	for _, name := range []string{"all_to_all_has_no_in_place_form", "neighbor_exchange"} {
		NewWithT(t).Expect(s.run(t, program, "threads", name, "wrong")).To(MatchRegexp(`(rank \d is right\n){3}`))
	}
}

func TestAGroupThatATestLeavesOpenDoesNotSwallowTheNextTestsCalls(t *testing.T) {
	t.Parallel()
	s, flags := sanitizedIfPossible(t)
	output, err := s.run(t, compile(t, "testdata/calls/left_open.c", flags...), "processes")
	NewWithT(t).Expect(output).To(MatchRegexp(allRanksAreRight))
	expectOneFinding(t, err, wanted(t, "testdata/calls/left_open.c"))
}
