package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

func filesIn(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

var theThreeFiles = ConsistOf("report.json", "junit.xml", "report.html")

func outcomesOf(r *report.Report) (outcomes []string) {
	for _, spec := range r.Specs {
		outcomes = append(outcomes, fmt.Sprint(spec.Text, spec.Backend, spec.Ranks, spec.Area, spec.Outcome, spec.Replay != ""))
	}
	return slices.Sorted(slices.Values(outcomes))
}

func TestGinkgoWritesWhatTheCommandDoes(t *testing.T) {
	ginkgo, suite := testenv.Build(t, "github.com/onsi/ginkgo/v2/ginkgo", "build"), filepath.Join(t.TempDir(), "suites.test")
	NewWithT(t).Expect(os.Symlink(testenv.Build(t, "./suites", "test", "-c"), suite)).To(Succeed())
	env := []string{"ALLCHECK_BACKENDS=mock", "ALLCHECK_RANKS=4", "ALLCHECK_SEED=7", "ALLCHECK_FOCUS=reduce.sum|op.checker|health", "ALLCHECK_MOCK_FAULT=crash:rank=2", "NCCL_ALGO=Ring"}
	_, want := runCommand(t, "", env...)
	NewWithT(t).Expect(want).To(And(accuses(report.BadRank, 2), HaveField("Inventory.Hosts", ConsistOf(HaveField("Variables", HaveKeyWithValue("NCCL_ALGO", "Ring"))))))
	for _, procs := range []string{"--procs=1", "--procs=3"} {
		t.Run(procs, func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			g.Expect(testenv.Run(t, append(env, "ALLCHECK_REPORT_DIR="+out), ginkgo, procs, suite)).To(testenv.Ends(1, `suspect: rank 2 `))
			g.Expect(filesIn(out)).To(theThreeFiles)
			g.Expect(report.Read(out)).To(And(HaveField("Verdict", report.Fail), HaveField("ExitStatus", verdict.Fail), HaveField("Seed", int64(7)), accuses(report.BadRank, 2),
				WithTransform(outcomesOf, Equal(outcomesOf(want))), HaveField("Inventory.Hosts", ConsistOf(HaveField("Libraries", want.Inventory.Hosts[0].Libraries)))))
		})
	}
}

func TestARunThatIsCutShortKeepsWhatItHadFound(t *testing.T) {
	outcome := func(o verdict.Outcome) OmegaMatcher { return ContainElement(HaveField("Outcome", o)) }
	for signal, tc := range map[syscall.Signal]struct {
		status       int
		files, specs OmegaMatcher
	}{
		syscall.SIGINT:  {3, theThreeFiles, And(outcome(verdict.Passed), outcome(verdict.NotRun), Not(outcome(verdict.Failed)))},
		syscall.SIGTERM: {3, theThreeFiles, And(outcome(verdict.Passed), outcome(verdict.NotRun), Not(outcome(verdict.Failed)))},
		syscall.SIGKILL: {-1, ContainElement("report.json"), outcome(verdict.Passed)},
	} {
		t.Run(signal.String(), func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			cmd := testenv.Command(t.Context(), nil, testenv.Build(t, "./cmd/allcheck", "build"), "run", "--backends=mock", "--ranks=3", "--level=full", "--report-dir", out)
			g.Expect(cmd.Start()).To(Succeed())
			g.Eventually(report.Read, "2m").WithArguments(out).Should(And(HaveField("Verdict", report.Partial), HaveField("Specs", outcome(verdict.Passed))))
			g.Expect(cmd.Process.Signal(signal)).To(Succeed())
			g.Expect(cmd.Wait()).NotTo(Succeed())
			g.Expect(cmd.ProcessState.ExitCode()).To(Equal(tc.status))
			g.Expect(filesIn(out)).To(tc.files)
			g.Expect(report.Read(out)).To(And(HaveField("Verdict", report.Partial), HaveField("Specs", tc.specs), HaveField("Suspects", BeEmpty())))
		})
	}
}

func TestTheTokenIsInNoReportAndNoOutput(t *testing.T) {
	const token = "0123456789abcdef0123"
	g, out := NewWithT(t), t.TempDir()
	// It is in the inventory, and in the failure's replay command.
	result := testenv.Run(t, []string{"ALLCHECK_TOKEN=" + token, "NCCL_NOTE=" + token}, testenv.Build(t, "./cmd/allcheck", "build"),
		"run", "--backends=mock", "--ranks=2", "--focus=reduce sum", "--mock-fault=crash", "--python="+token, "--report-dir", out)
	texts := []string{result.Output}
	for _, name := range []string{"report.json", "junit.xml", "report.html"} {
		text, err := os.ReadFile(filepath.Join(out, name))
		g.Expect(err).NotTo(HaveOccurred())
		texts = append(texts, string(text))
	}
	g.Expect(texts).To(HaveEach(And(ContainSubstring("[redacted]"), Not(ContainSubstring(token)))))
}

func TestWhatWouldFailLateIsRefusedBeforeTheRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	NewWithT(t).Expect(os.WriteFile(file, []byte("{"), 0o600)).To(Succeed())
	for flag, want := range map[string]string{
		"--report-dir=" + file + "/out": `--report-dir: report-dir: cannot write reports in .*: not a directory`,
		"--baseline=" + file:            `--baseline: baseline: .* is not JSON`,
		"--baseline=" + file + ".json":  `--baseline: baseline: .*no such file`,
	} {
		result := testenv.Run(t, nil, testenv.Build(t, "./cmd/allcheck", "build"), "run", "--backends=mock", flag)
		NewWithT(t).Expect(result).To(And(testenv.Ends(2, want), HaveField("Output", Not(ContainSubstring("passed")))))
	}
}
