package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestOnlyARunThatCheckedEveryBackendPasses(t *testing.T) {
	on := func(backend string, outcome verdict.Outcome) verdict.Spec {
		return verdict.Spec{Backend: backend, Outcome: outcome}
	}
	passed := on("mock", verdict.Passed)
	passed.Ran.Ranks = 2
	declined := verdict.Spec{Backend: "mock", Outcome: verdict.NotRun, Declined: true}
	defective := passed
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
	spec := verdict.Spec{Backend: "nccl", Outcome: verdict.Passed, Ran: verdict.Platform{Ranks: 1}}
	g.Expect(verdict.Of([]verdict.Spec{spec}).Summary(7)).To(HavePrefix("allcheck: 1 passed, 0 failed; no real GPU was tested; seed 7\n"))
	spec.Ran.Hardware = true
	g.Expect(verdict.Of([]verdict.Spec{spec}).Summary(7)).To(ContainSubstring("; real GPUs were tested;"))
}

func TestEveryLineOfTheSummary(t *testing.T) {
	gpus := verdict.Platform{Ranks: 2, Device: "Example GPU", Library: "NCCL 2.28.3", Hardware: true, Notes: []string{"ranks share a GPU"}}
	var remarks []verdict.Remark
	for count := range 14 {
		remarks = append(remarks, verdict.Remark{Kind: verdict.NotChecked, Text: fmt.Sprintf("a product of %d elements", count)})
	}
	defect := verdict.Remark{Kind: verdict.DefectRemark, Text: "an fp8 avg on one rank is refused"}
	specs := []verdict.Spec{
		{Backend: "nccl", Outcome: verdict.Passed, Ran: gpus, Remarks: remarks, Choices: verdict.Choices{Algorithms: []string{"Tree/LL"}}},
		{Backend: "nccl", Outcome: verdict.KnownDefect, Ran: gpus, Remarks: []verdict.Remark{remarks[0], defect}},
		{Backend: "nccl", Outcome: verdict.TooSlow, Choices: verdict.Choices{Networks: []string{"IB"}, Algorithms: []string{"Ring/LL"}}},
		{Backend: "nccl", Outcome: verdict.KnownFailure, Text: "gather is right", Known: "a bug of the vendor's"},
		{Backend: "nccl", Outcome: verdict.Passed, Text: "scatter is right", Known: "a bug of the vendor's"},
		{Backend: "gloo", Outcome: verdict.Unavailable},
		{Outcome: verdict.Failed},
	}
	golden.Failure(t, "summary", verdict.Of(specs).Summary(7))
}

func TestEveryReasonForNoPass(t *testing.T) {
	passed := verdict.Spec{Backend: "mock", Outcome: verdict.Passed, Ran: verdict.Platform{Ranks: 2}}
	notRun := verdict.Spec{Backend: "mock", Outcome: verdict.NotRun}
	var reasons []string
	for _, specs := range [][]verdict.Spec{
		{passed, notRun},
		{passed, notRun, notRun},
		{},
		{{Outcome: verdict.Skipped}},
		{passed, {Backend: "gloo", Outcome: verdict.Unsupported}},
	} {
		reasons = append(reasons, verdict.Of(specs).Reason)
	}
	golden.Failure(t, "reasons", strings.Join(reasons, "\n"))
}
