package verdict_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/verdict"
)

func TestOnlyARunThatCheckedEveryBackendPasses(t *testing.T) {
	on := func(backend string, outcome verdict.Outcome) verdict.Spec {
		return verdict.Spec{Backend: backend, Outcome: outcome}
	}
	passed := on("mock", verdict.Passed)
	passed.Ran.Ranks = 2
	declined, defective := verdict.Spec{Backend: "mock", Outcome: verdict.NotRun, Declined: true}, passed
	defective.Outcome = verdict.KnownDefect
	for name, tc := range map[string]struct {
		specs []verdict.Spec
		want  verdict.Status
	}{
		"passed":                       {[]verdict.Spec{passed, on("mock", verdict.Skipped), on("mock", verdict.Unsupported)}, verdict.Pass},
		"failed":                       {[]verdict.Spec{passed, on("mock", verdict.Failed), on("gloo", verdict.Unavailable)}, verdict.Fail},
		"no rank ran":                  {[]verdict.Spec{on("mock", verdict.Passed)}, verdict.NoRun},
		"nothing selected":             {nil, verdict.NoRun},
		"all skipped":                  {[]verdict.Spec{on("mock", verdict.Skipped)}, verdict.NoRun},
		"one backend checked nothing":  {[]verdict.Spec{passed, on("gloo", verdict.Unsupported)}, verdict.NoRun},
		"one backend could not start":  {[]verdict.Spec{passed, on("gloo", verdict.Unavailable)}, verdict.NoRun},
		"a known defect alone":         {[]verdict.Spec{defective}, verdict.Pass},
		"a known defect and a failure": {[]verdict.Spec{defective, on("mock", verdict.Failed)}, verdict.Fail},
		"the library declined one":     {[]verdict.Spec{passed, declined}, verdict.Pass},
		"the library declined all":     {[]verdict.Spec{declined}, verdict.NoRun},
		"some specs were never tried":  {[]verdict.Spec{passed, on("mock", verdict.NotRun)}, verdict.NoRun},
	} {
		NewWithT(t).Expect(verdict.Of(tc.specs).Status).To(Equal(tc.want), name)
	}
}

func TestTheSummarySaysWhetherHardwareWasTested(t *testing.T) {
	g := NewWithT(t)
	spec := verdict.Spec{Backend: "nccl", Outcome: verdict.Passed, Ran: verdict.Platform{Ranks: 1, Device: "a GPU", Library: "NCCL", Notes: []string{"a note"}}}
	g.Expect(verdict.Of([]verdict.Spec{spec, spec}).Summary(7)).
		To(Equal("allcheck: 2 passed, 0 failed; no real GPU was tested; seed 7\n  nccl: 2 passed, 0 failed (NCCL; a GPU)\n    a note"))
	spec.Ran.Hardware = true
	g.Expect(verdict.Of([]verdict.Spec{spec}).Summary(7)).To(ContainSubstring("; real GPUs were tested;"))
}
