package verdict_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestTheSummarySaysWhetherHardwareWasTested(t *testing.T) {
	g := NewWithT(t)
	spec := verdict.Spec{Backend: "nccl", Outcome: verdict.Passed, Ran: verdict.Platform{Ranks: 1}}
	g.Expect(verdict.Summary([]verdict.Spec{spec}, 7)).To(HavePrefix("allcheck: 1 passed, 0 failed; no real GPU was tested; seed 7\n"))
	spec.Ran.Hardware = true
	g.Expect(verdict.Summary([]verdict.Spec{spec}, 7)).To(ContainSubstring("; real GPUs were tested;"))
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
	golden.Failure(t, "summary", verdict.Summary(specs, 7))
}
