//go:build linux

package dropin

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The programs are written as those of testdata/calls are. Memory can be shared only among processes.
func TestCorrectUsesOfMemoryPassAndMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for name, driver := range map[string]string{"ordered": "threads", "virtual": "threads", "copies": "threads", "shared": "processes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := "testdata/memory/" + name + ".c"
			strict, flags := sanitizedIfPossible(t)
			program := compile(t, path, flags...)
			NewWithT(t).Expect(strict.run(t, program, driver, "all")).To(MatchRegexp(allRanksAreRight))
			for _, c := range callCasesIn(t, path) {
				t.Run(c.name, func(t *testing.T) { c.expectNamed(t, strict, program, driver) })
			}
		})
	}
}

// The wrong form of the case does as vLLM and SGLang do, so --allow-leaks must be enough for it.
func TestImportsThatAreNeverClosedAreOnlyALeak(t *testing.T) {
	t.Parallel()
	s, flags := sanitizedIfPossible(t)
	output, err := s.run(t, compile(t, "testdata/memory/shared.c", flags...), "processes", "custom_all_reduce_set_up", "wrong")
	g := NewWithT(t)
	g.Expect(output).To(MatchRegexp(allRanksAreRight))
	g.Expect(findingsOf(t, err)).To(HaveExactElements(MatchError(ccl.ErrLeak)))
}

func TestAChildOfForkInheritsNoLock(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/forks.c")
	for _, name := range casesIn(t, program) {
		NewWithT(t).Expect(run(t, nil, program, name)).To(BeEmpty(), name)
	}
}

func TestATensorThatTwoThreadsLendAtOnceIsLentOnce(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/lent.c", "-Ic", "-L"+prefix(t), "-lallcheck-mock")
	NewWithT(t).Expect(run(t, nil, program)).To(Equal("lent, as one buffer\nnot lent\n"))
}
