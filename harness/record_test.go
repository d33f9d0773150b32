package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// runGinkgo runs the suites through Ginkgo's command line.
func runGinkgo(t *testing.T, env []string, args ...string) testenv.Result {
	t.Helper()
	suite := filepath.Join(t.TempDir(), "suites.test") // Ginkgo knows a compiled suite by its name
	NewWithT(t).Expect(os.Symlink(testenv.Build(t, "./suites", "test", "-c"), suite)).To(Succeed())
	return testenv.Run(t, env, testenv.Build(t, "github.com/onsi/ginkgo/v2/ginkgo", "build"), append(args, suite)...)
}

func TestGinkgoWritesWhatTheCommandDoes(t *testing.T) {
	testenv.SlowUnderRace(t)
	t.Parallel()
	env := []string{
		"ALLCHECK_BACKENDS=mock", "ALLCHECK_RANKS=4", "ALLCHECK_SEED=7", "NCCL_ALGO=Ring",
		"ALLCHECK_FOCUS=reduce.sum|op.checker|same.driver|memory.back", "ALLCHECK_MOCK_FAULT=crash:rank=2",
	}
	_, want := runCommand(t, "", env...)
	NewWithT(t).Expect(want).To(And(
		accuses(report.BadRank, 2),
		HaveField("Inventory.Hosts", ConsistOf(HaveField("Variables", HaveKeyWithValue("NCCL_ALGO", "Ring")))),
	))
	for _, procs := range []string{"--procs=1", "--procs=3"} {
		t.Run(procs, func(t *testing.T) {
			t.Parallel()
			g, out := NewWithT(t), t.TempDir()
			g.Expect(runGinkgo(t, append(env, "ALLCHECK_REPORT_DIR="+out), procs)).To(testenv.Ends(1, `suspect: rank 2 `))
			g.Expect(filesIn(out)).To(theThreeFiles)
			g.Expect(report.Read(out)).To(And(
				HaveField("Verdict", report.Fail),
				HaveField("ExitStatus", verdict.Fail),
				HaveField("Seed", int64(7)),
				accuses(report.BadRank, 2),
				WithTransform(outcomesOf, Equal(outcomesOf(want))),
				HaveField("Inventory.Hosts", ConsistOf(HaveField("Libraries", want.Inventory.Hosts[0].Libraries))),
			))
		})
	}
}

func TestAFailureAtShutdownIsInTheReportWhicheverProcessHadIt(t *testing.T) {
	t.Parallel()
	g, out, suite := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "planted.test")
	g.Expect(os.Symlink(plantedSuite(t), suite)).To(Succeed())
	env := []string{"ALLCHECK_BACKENDS=unclosable", "ALLCHECK_RANKS=1,2,3", "ALLCHECK_REPORT_DIR=" + out}
	result := testenv.Run(t, env, testenv.Build(t, "github.com/onsi/ginkgo/v2/ginkgo", "build"), "--procs=2", "--focus=later", suite)
	g.Expect(result).To(testenv.Ends(1, "3 passed, 0 failed"))
	g.Expect(readReport(t, out)).To(And(
		HaveField("ExitStatus", verdict.Fail),
		HaveField("Specs", ContainElement(And(HaveField("Text", "shutting the ranks down"), HaveField("Outcome", verdict.Failed)))),
	))
}

func TestARunThatIsCutShortKeepsWhatItHadFound(t *testing.T) {
	t.Parallel()
	outcome := func(o verdict.Outcome) OmegaMatcher { return ContainElement(HaveField("Outcome", o)) }
	for signal, tc := range map[syscall.Signal]struct {
		status       int
		files, specs OmegaMatcher
	}{
		syscall.SIGINT:  {3, theThreeFiles, And(outcome(verdict.Passed), outcome(verdict.NotRun), Not(outcome(verdict.Failed)))},
		syscall.SIGTERM: {3, theThreeFiles, And(outcome(verdict.Passed), outcome(verdict.NotRun), Not(outcome(verdict.Failed)))},
		syscall.SIGKILL: {-1, ContainElements("report.json", "junit.xml", "report.html"), outcome(verdict.Passed)},
		syscall.SIGHUP:  {3, theThreeFiles, And(outcome(verdict.Passed), outcome(verdict.NotRun), Not(outcome(verdict.Failed)))},
	} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			g, out := NewWithT(t), t.TempDir()
			cmd := testenv.Command(t.Context(), nil, allcheck(t),
				"run", "--backends=mock", "--ranks=3", "--level=full", "--report-dir", out)
			g.Expect(cmd.Start()).To(Succeed())
			g.Eventually(report.Read, "2m").WithArguments(out).
				Should(And(HaveField("Verdict", report.Partial), HaveField("Specs", outcome(verdict.Passed))))
			g.Expect(cmd.Process.Signal(signal)).To(Succeed())
			g.Expect(cmd.Wait()).NotTo(Succeed())
			g.Expect(cmd.ProcessState.ExitCode()).To(Equal(tc.status))
			g.Expect(filesIn(out)).To(tc.files)
			g.Expect(report.Read(out)).To(And(HaveField("Verdict", report.Partial), HaveField("Specs", tc.specs), HaveField("Suspects", BeEmpty())))
		})
	}
}

func TestTheTokenIsInNoReportAndNoOutput(t *testing.T) {
	t.Parallel()
	const token = "0123456789abcdef0123"
	g, out := NewWithT(t), t.TempDir()
	// It is in the inventory, and in the failure's replay command.
	result := testenv.Run(t, []string{"ALLCHECK_TOKEN=" + token, "NCCL_NOTE=" + token}, allcheck(t),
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
	t.Parallel()
	folder := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(folder+"/file", []byte("{"), 0o600)).To(Succeed())
	NewWithT(t).Expect(report.Write(folder+"/run", &report.Report{Verdict: report.Pass})).To(Succeed())
	NewWithT(t).Expect(report.Write(folder+"/bench", &report.Report{Verdict: report.Pass, Pairs: []report.Pair{{GBps: 1}}})).To(Succeed())
	for name, args := range map[string]string{
		"report-dir in a file":            "--report-dir=FOLDER/file/out",
		"baseline that is no report":      "--baseline=FOLDER/file",
		"baseline that is missing":        "--baseline=FOLDER/absent.json",
		"baseline with no bandwidths":     "--baseline=FOLDER/run",
		"baseline that would be replaced": "--baseline=FOLDER/bench/report.json --report-dir=FOLDER/bench",
		"bad label filter":                "--label-filter=a&&",
	} {
		words := strings.Fields("run --backends=mock " + strings.ReplaceAll(args, "FOLDER", folder))
		result := testenv.Run(t, nil, allcheck(t), words...)
		NewWithT(t).Expect(result.Status).To(Equal(2), name)
		expectGolden(t, name, strings.ReplaceAll(result.Output, folder, "FOLDER"))
	}
}
