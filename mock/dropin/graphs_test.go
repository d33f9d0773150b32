//go:build linux

package dropin

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestCorrectUsesOfStreamsAndGraphsPass(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const source = "testdata/graphs/correct.c"
	strict, flags := sanitizedIfPossible(t)
	program := compile(t, source, flags...)
	g.Expect(strict.run(t, program)).To(BeEmpty())
	if testenv.Thorough() {
		g.Expect(run(t, ccl.Settings{"seed": "1"}, compile(t, source))).To(BeEmpty())
	}
	// The two releases give some functions different parameters under one name.
	for _, release := range []string{"12", "13"} {
		t.Run("CUDA "+release, func(t *testing.T) {
			NewWithT(t).Expect(run(t, nil, compileReal(t, release, "cc", source))).To(BeEmpty())
		})
	}
}

func TestWhatCUDAForbidsGetsItsResultAndIsNamed(t *testing.T) {
	t.Parallel()
	output, err := run(t, nil, compile(t, "testdata/graphs/illegal.c"))
	NewWithT(t).Expect(output).To(BeEmpty())
	expectGoldenFindings(t, "illegal-in-capture", err)
}

func TestArgumentsThatCUDARefusesAreNamed(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	program := compile(t, "testdata/graphs/arguments.c")
	g.Expect(run(t, nil, program)).To(BeEmpty())
	output, err := run(t, nil, program, "wrong")
	g.Expect(output).To(BeEmpty())
	expectGoldenFindings(t, "wrong-arguments", err)
}

func TestKernelsAreSkippedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	skipping := ccl.Settings{"skip-kernels": "true"}
	for _, source := range []string{"testdata/graphs/nvcc.c", "testdata/graphs/driver.c"} {
		program := compile(t, source)
		g.Expect(run(t, skipping, program)).To(BeEmpty())
		_, err := run(t, nil, program)
		g.Expect(err).To(And(MatchError(ccl.ErrUnsupported), MatchError(MatchRegexp(`\.c:\d+: it runs no kernels.* --skip-kernels$`))))
	}
	output, err := run(t, skipping, compile(t, "testdata/graphs/nvcc.c"), "wrong")
	g.Expect(output).To(BeEmpty())
	expectGoldenFindings(t, "wrong-launches", err)
}

func TestWhatGraphUsageModeForbidsIsNamedUnlessTheVariableOverridesIt(t *testing.T) {
	t.Parallel()
	const path = "testdata/calls/graph_usage.c"
	g := NewWithT(t)
	strict, flags := sanitizedIfPossible(t)
	program := compile(t, path, flags...)
	g.Expect(strict.run(t, program, "threads", "all")).To(MatchRegexp(allRanksAreRight))
	for _, c := range callCasesIn(t, path) {
		t.Run(c.name, func(t *testing.T) { c.expectNamed(t, strict, program, "threads") })
	}
	program = compile(t, path)
	_, err := run(t, nil, "env", "NCCL_GRAPH_MIXING_SUPPORT=0", program, "threads", "mode_1_needs_a_sync_after_a_graph")
	expectOneFinding(t, err, []string{`^rank 2: .* has turned mixing off`})
	g.Expect(run(t, nil, "env", "NCCL_GRAPH_MIXING_SUPPORT=1", program, "threads", "all", "wrong")).To(MatchRegexp(allRanksAreRight))
}
