package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// argsOf splits a command at spaces, and has it run on the mock and write its reports to out.
func argsOf(command, out string) []string {
	return append(strings.Fields(command), "--backends=mock", "--report-dir="+out)
}

// start runs the command beside the test.
func start(t *testing.T, args ...string) *exec.Cmd {
	cmd := testenv.Command(t.Context(), nil, binary(t), args...)
	NewWithT(t).Expect(cmd.Start()).To(Succeed())
	return cmd
}

func statusOf(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the state says how it ended
	return cmd.ProcessState.ExitCode()
}

// expectNoGreenReport fails unless the folder has all three reports, and none shows a pass.
func expectNoGreenReport(t *testing.T, out string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(reportIn(t, out).Verdict).NotTo(Equal(report.Pass))
	g.Expect(fileText(t, out, "junit.xml")).To(MatchRegexp(`<(error|failure) `))
	g.Expect(fileText(t, out, "report.html")).NotTo(ContainSubstring("<h1>Passed"))
}

func TestWhatWasAskedForAndNotCheckedIsNoPass(t *testing.T) {
	t.Parallel()
	baseline := t.TempDir()
	earlier := &report.Report{Verdict: report.Pass, Figures: []report.Figure{{Backend: "nccl", Ranks: 8, Call: "all-reduce", BusBW: 1}}}
	NewWithT(t).Expect(report.Write(baseline, earlier)).To(Succeed())
	const small, sum = "bench all-reduce -g 2 -b 1K -e 1K -n 1 ", "run --focus=reduce.sum "
	for command, unchecked := range map[string]string{
		small + "--expect-bandwidth all-reduce=1e-9":               "",
		small + "--expect-bandwidth all-reduce@1T=1e-9":            "floor all-reduce@1099511627776=1e-09",
		small + "--expect-bandwidth gather=1e-9":                   "floor gather=1e-09",
		small + "--baseline " + baseline:                           "baseline " + baseline,
		"bench all-reduce -g 1 --expect-bandwidth all-reduce=1":    "floor all-reduce=1",
		"bench all-reduce -g 2 -b 1T -e 1T":                        "timing all-reduce",
		"bench all-reduce -g 2 -b 1M -e 1T -f 1048576 -n 1":        "timing every size",
		sum + "--ranks 2 --expect-bandwidth all-reduce=1":          "floor all-reduce=1",
		sum + "--ranks 2 --soak 1s":                                "soak 1s",
		"run --ranks 2 --focus=go.on.agreeing --soak 1ms":          "",
		sum + "--ranks 2 --label-filter area:ops||area:helth":      "area helth",
		"run --ranks 2 --label-filter area:ops||area:health":       "area health",
		"run --ranks 1,2 --focus=with.2.ranks.*reduce.sum":         "ranks 1",
		sum + "--ranks 1,2 --label-filter ranks:2 --expect-gpus 0": "",
	} {
		t.Run(command, func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			result := testenv.Run(t, nil, binary(t), argsOf(command, out)...)
			entries := reportIn(t, out).Ledger.Entries
			if unchecked == "" {
				g.Expect(result).To(ends(0))
				g.Expect(entries).To(HaveEach(HaveField("State", report.Met)))
				return
			}
			g.Expect(result).To(And(ends(3), HaveField("Output", ContainSubstring("asked for and not checked: "+unchecked+": "))))
			g.Expect(entries).To(ContainElement(And(HaveField("Ask.String()", unchecked), HaveField("State", report.NotChecked))))
			expectNoGreenReport(t, out)
		})
	}
}

func TestARefusedRunLeavesNoEarlierPass(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ file, command string }{
		"a missing baseline":     {command: "run --baseline absent.json --report-dir out"},
		"a bad value":            {command: "run --ranks 0 --report-dir out"},
		"an unknown flag":        {command: "run --rnaks 2 --report-dir out"},
		"a bad flag of bench":    {command: "bench -n 0 --report-dir=out"},
		"a bad launcher":         {command: "run --launcher slurm --report-dir out"},
		"a mistyped command":     {command: "rnu --report-dir out"},
		"no flag at all":         {command: "run ---x --report-dir out"},
		"no program":             {command: "mock --report-dir out"},
		"a file with a bad key":  {file: "rnaks: 2\nreport-dir: out\n", command: "run"},
		"a file that is no YAML": {file: "ranks: [2\nreport-dir: out\n", command: "run"},
	} {
		t.Run(name, func(t *testing.T) {
			g, folder := NewWithT(t), t.TempDir()
			out := filepath.Join(folder, "out")
			g.Expect(report.Write(out, &report.Report{Verdict: report.Pass})).To(Succeed())
			g.Expect(os.WriteFile(filepath.Join(folder, "ginkgo.yml"), []byte(tc.file), 0o600)).To(Succeed())
			g.Expect(runBare(t, folder, strings.Fields(tc.command)...)).To(ends(2))
			g.Expect(reportIn(t, out)).To(And(HaveField("ExitStatus", verdict.BadUsage), HaveField("Reason", Not(BeEmpty()))))
			expectNoGreenReport(t, out)
		})
	}
}

func TestATaskWhoseFirstNeverCameReplacesOnlyAPass(t *testing.T) {
	t.Parallel()
	env := []string{"JOB_COMPLETION_INDEX=1", "ALLCHECK_JOB_SIZE=2", "ALLCHECK_COORDINATOR=127.0.0.1:1", "ALLCHECK_TOKEN=a test's", "ALLCHECK_JOIN_TIMEOUT=50ms"}
	for before, after := range map[report.Verdict]report.Verdict{report.Pass: report.Error, report.Partial: report.Partial} {
		for command, status := range map[string]int{"run": 3, "run --ranks 0": 2} {
			g, out := NewWithT(t), t.TempDir()
			g.Expect(report.Write(out, &report.Report{Verdict: before})).To(Succeed())
			g.Expect(testenv.Run(t, env, binary(t), argsOf(command, out)...)).To(ends(status))
			g.Expect(reportIn(t, out).Verdict).To(Equal(after), command)
		}
	}
}

func TestARefusalSparesABaselineInTheReportFolder(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	g.Expect(report.Write(out, &report.Report{Verdict: report.Pass, Pairs: []report.Pair{{GBps: 1}}})).To(Succeed())
	before := fileText(t, out, "report.json")
	for _, command := range []string{"bench", "bench --ranks 0", "bench --rnaks 2"} {
		g.Expect(testenv.Run(t, nil, binary(t), argsOf(command+" --baseline "+out, out)...)).To(ends(2))
		g.Expect(fileText(t, out, "report.json")).To(Equal(before))
		g.Expect(fileText(t, out, "junit.xml")).To(ContainSubstring("were refused"))
	}
}

func TestABaselineIsReadOnceAndASignalEndsTheRead(t *testing.T) {
	t.Parallel()
	g, folder := NewWithT(t), t.TempDir()
	const bench = "bench all-reduce gather -g 2 -b 1K -e 1K -n 1"
	g.Expect(testenv.Run(t, nil, binary(t), argsOf(bench, folder+"/old")...)).To(ends(0))
	throughAPipe := []string{"-c", `cat "$0/old/report.json" | "$@" --baseline /dev/stdin --baseline-tolerance 99.99%`, folder, binary(t)}
	g.Expect(testenv.Run(t, nil, "sh", append(throughAPipe, argsOf(bench, folder+"/new")...)...)).To(ends(0))

	pipe, out := filepath.Join(folder, "pipe"), filepath.Join(folder, "old")
	g.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	cmd := start(t, argsOf("bench --baseline "+pipe, out)...)
	g.Eventually(report.Read, "1m").WithArguments(out).Should(HaveField("Verdict", report.Partial))
	g.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
	g.Expect(statusOf(cmd)).To(Equal(3))
	g.Expect(reportIn(t, out).Reason).To(ContainSubstring("interrupted"))
	expectNoGreenReport(t, out)
}

func TestWrongDataSurvivesASignalInTheSearchForItsCulprit(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		g, out := NewWithT(t), t.TempDir()
		cmd := start(t, argsOf("run --ranks 4 --focus reduce.sum --mock-fault bitflip:rank=1", out)...)
		g.Eventually(report.Read, "1m", "5ms").WithArguments(out).Should(HaveField("Ledger.Findings", Not(BeEmpty())))
		g.Expect(cmd.Process.Signal(signal)).To(Succeed())
		g.Expect(statusOf(cmd)).To(BeElementOf(1, -1))
		g.Expect(reportIn(t, out).ExitStatus).To(Equal(verdict.Fail))
		for _, name := range []string{"report.json", "junit.xml", "report.html"} {
			g.Expect(fileText(t, out, name)).To(ContainSubstring("elements wrong"), "%s after %s", name, signal)
		}
	}
}

func TestWrongDataIsSavedWhileAnotherRankHangs(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	const command = "run --ranks 3 --seed 1 --timeout 1h --focus all-reduce.is.right.throughout --mock-fault bitflip:rank=1+hang:rank=2,every=20"
	cmd := start(t, argsOf(command, out)...)
	g.Eventually(report.Read, "1m").WithArguments(out).Should(HaveField("ExitStatus", verdict.Fail))
	g.Expect(cmd.Process.Kill()).To(Succeed())
	g.Expect(statusOf(cmd)).To(Equal(-1))
	g.Expect(fileText(t, out, "junit.xml")).To(ContainSubstring("elements wrong"))
}

func TestAnOutputThatNobodyReadsCostsNoReport(t *testing.T) {
	t.Parallel()
	for _, isClosed := range []bool{true, false} {
		g, out := NewWithT(t), t.TempDir()
		reader, writer, err := os.Pipe()
		g.Expect(err).NotTo(HaveOccurred())
		defer writer.Close()
		defer reader.Close()
		if isClosed {
			g.Expect(reader.Close()).To(Succeed())
		} else {
			g.Expect(writer.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))).To(Succeed())
			_, err := writer.Write(make([]byte, 8<<20))
			g.Expect(err).To(MatchError(os.ErrDeadlineExceeded), "the pipe must be full")
		}
		program := binary(t)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		cmd := testenv.Command(ctx, nil, program, argsOf("run --ranks 2 --focus reduce.sum --mock-fault crash --no-blame", out)...)
		cmd.Stdout = writer
		cmd.Stderr = writer
		g.Expect(cmd.Start()).To(Succeed())
		if !isClosed {
			g.Eventually(report.Read, "1m").WithArguments(out).Should(HaveField("Specs", Not(BeEmpty())))
			g.Expect(cmd.Process.Signal(syscall.SIGTERM)).To(Succeed())
		}
		g.Expect(statusOf(cmd)).To(Equal(1), "-1 means that it hung, as it also does if the race detector has a report for the full pipe")
		g.Expect(reportIn(t, out).Ended).NotTo(BeZero())
		expectNoGreenReport(t, out)
	}
}

func TestARunWhoseReportCannotBeWrittenIsNoPass(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	var output strings.Builder
	cmd := testenv.Command(t.Context(), nil, binary(t), argsOf("run --ranks 1 --focus go.on.agreeing --soak 2s", out)...)
	cmd.Stderr = &output
	g.Expect(cmd.Start()).To(Succeed())
	g.Eventually(report.Read, "1m", "5ms").WithArguments(out).ShouldNot(BeNil())
	page := filepath.Join(out, "report.html")
	g.Expect(os.Remove(page)).To(Succeed())
	g.Expect(os.MkdirAll(filepath.Join(page, "in the way"), 0o700)).To(Succeed())
	g.Expect(statusOf(cmd)).To(Equal(3))
	g.Expect(output.String()).To(ContainSubstring("cannot write reports"))
	g.Expect(reportIn(t, out)).To(HaveField("Verdict", report.Error))
	g.Expect(fileText(t, out, "junit.xml")).To(ContainSubstring("<error "))
}

func TestAMachineThatIsOutOfDescriptorsOrMemoryAccusesNobody(t *testing.T) {
	t.Parallel()
	limits := []string{"-n 14", "-n 20", "-n 26"}
	if !testenv.Race { // its runtime needs more than that to start
		limits = append(limits, "-d 190000")
	}
	for _, limit := range limits {
		g, out := NewWithT(t), t.TempDir()
		limited := []string{"-c", `ulimit $0 && exec "$@"`, limit, binary(t)}
		result := testenv.Run(t, nil, "sh", append(limited, argsOf("run --ranks 6 --focus reduce.sum", out)...)...)
		g.Expect(result).To(ends(3, `ulimit `+limit[:2]), limit)
		g.Expect(reportIn(t, out).Suspects).To(BeEmpty())
	}
}

func TestADriverThatWasStoppedAccusesNobody(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	const timeout = 5 * time.Second
	cmd := start(t, argsOf("run --ranks 3 --label-filter area:collectives --timeout "+timeout.String(), out)...)
	g.Eventually(report.Read, "1m", "5ms").WithArguments(out).Should(HaveField("Specs", Not(BeEmpty())))
	g.Expect(cmd.Process.Signal(syscall.SIGSTOP)).To(Succeed())
	time.Sleep(timeout + timing.Default().Driver.BackendMargin + time.Second) // the ranks' own timeouts run out too
	g.Expect(cmd.Process.Signal(syscall.SIGCONT)).To(Succeed())
	g.Expect(statusOf(cmd)).To(BeZero())
}

func TestAReplayFailsAgainInAnotherFolder(t *testing.T) {
	t.Parallel()
	const flags = " --fail-fast --no-blame --report-dir out"
	for name, command := range map[string]string{
		"a rare fault in a sweep":        "run --backends mock --ranks 3 --seed 1798200113 --focus all-reduce.is.right --mock-fault bitflip:rank=1,every=150",
		"one that needs earlier specs":   "run --backends mock --ranks 3 --seed 1798200093 --label-filter area:ops --mock-fault bitflip:rank=1,every=20",
		"one of two in different worlds": "run --backends mock --ranks 2,3 --label-filter area:ops --mock-fault bitflip:rank=0+bitflip:rank=2",
		"one of the mock that it ran on": "mock --mock-devices 3 --mock-fault bitflip:rank=1 -- " + binary(t) + " run --backends nccl --ranks 3 --label-filter area:ops",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, first, second := NewWithT(t), t.TempDir(), t.TempDir()
			inFolder := func(folder, command string) report.Spec {
				g.Expect(os.WriteFile(filepath.Join(folder, "ginkgo.yml"), []byte("label-filter: area:copy || area:collectives"), 0o600)).To(Succeed())
				g.Expect(testenv.Run(t, []string{"ALLCHECK_CONFIG="}, "sh", "-c", `cd "$0" && `+command, folder)).To(ends(1))
				specs := reportIn(t, filepath.Join(folder, "out")).Specs
				return specs[slices.IndexFunc(specs, report.Spec.Failed)]
			}
			failed := inFolder(first, binary(t)+" "+command+flags)
			g.Expect(inFolder(second, failed.Replay+" --report-dir out").Text).To(Equal(failed.Text))
		})
	}
}

func TestSlownessIsJudgedAgainstTheFastest(t *testing.T) {
	for fault, want := range map[string][]int{
		"slow:rank=2,delay=20ms+slow:rank=3,delay=20ms": {2, 3},
		"slow:rank=1,every=3,delay=40ms":                {1},
	} {
		g, out := NewWithT(t), t.TempDir()
		g.Expect(testenv.Run(t, nil, binary(t), argsOf("bench -g 4 --focus each.pair --mock-fault "+fault, out)...)).To(ends(4))
		var named []int
		for _, suspect := range reportIn(t, out).Suspects {
			named = append(named, suspect.Rank)
		}
		g.Expect(named).To(Equal(want), fault)
	}
	allSlow := "bench -g 2 --focus each.pair --mock-fault slow:rank=0,delay=10ms+slow:rank=1,delay=10ms"
	NewWithT(t).Expect(testenv.Run(t, nil, binary(t), argsOf(allSlow, t.TempDir())...)).To(ends(0, `equally slow: there is nothing to compare with`))
}

func TestWrongDataAHangAndASlowRankAreAllNamed(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	g, out := NewWithT(t), t.TempDir()
	const command = "bench -g 6 --focus each.pair --timeout 3s --mock-fault bitflip:rank=0+slow:rank=2,delay=20ms+hang:rank=5"
	g.Expect(testenv.Run(t, nil, binary(t), argsOf(command, out)...)).To(ends(1))
	g.Expect(reportIn(t, out).Suspects).To(HaveExactElements(HaveField("Rank", 0), HaveField("Rank", 2), HaveField("Rank", 5)))
}
