//go:build linux && cgo

package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/sysfstest"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// That each of the mock's faults for a burn is caught, on its rank, is what "allcheck faults" shows.

func burnEntry(state report.EntryState, reason string) OmegaMatcher {
	return HaveField("Ledger.Entries", ContainElement(And(
		HaveField("Kind", report.BurnEntry), HaveField("State", state), HaveField("Reason", MatchRegexp(reason)))))
}

func hasSeries(names ...string) OmegaMatcher {
	var each []any
	for _, name := range names {
		each = append(each, And(HaveField("Name", name), HaveField("Points", Not(BeEmpty()))))
	}
	return HaveField("Burns", ConsistOf(HaveField("Series", ContainElements(each...))))
}

func TestABurnOfHealthyGPUsPassesAndIsPlotted(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	g.Expect(onMock(t, "", "", "burn --backends nccl --ranks 2 --duration 100ms --report-dir "+out)).
		To(ends(0, `(?m)^burn: 0s left; 0 wrong of [\d,]+ results`, `1 passed, 0 failed`))
	g.Expect(reportIn(t, out)).To(And(burnEntry(report.Met, ""), HaveField("Suspects", BeEmpty()),
		hasSeries("all-reduce on all ranks", "temperature", "power", "SM clock", "memory clock", "uncorrectable ECC errors", "NVLink errors")))
	g.Expect(strings.Count(fileText(t, out, "report.html"), "<svg")).To(BeNumerically(">=", 7))
}

func TestAMachineThatSlowsEvenlyAsItWarmsPassesItsBurn(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	const onAll = "warms:rank=0,delay=3ms+warms:rank=1,delay=3ms+warms:rank=2,delay=3ms"
	g.Expect(testenv.Run(t, nil, binary(t), argsOf("burn --ranks 3 --duration 100ms --mock-fault "+onAll, out)...)).To(ends(0))
	g.Expect(reportIn(t, out).Burns[0].GPUs).To(HaveEach(And(HaveField("Celsius", BeNumerically(">", 80)), HaveField("ClockMHz", BeNumerically("<", 1000)))))
}

func TestABurnNamesAGPUThatItsSensorsShowToBeUnfit(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]string{
		"throttled":  `TOO SLOW: .*\n +throttled under load: 1 of 2 ranks`,
		"ecc-rising": `UNHEALTHY: .*\n.*\n +GPU-0001\S+: uncorrectable ECC errors rose by 1`,
	}, func(t *testing.T, failure string) {
		state := t.Name()[strings.LastIndexByte(t.Name(), '/')+1:]
		result := onMock(t, "--mock-fault "+state+":gpu=1", "", "burn --backends nccl --ranks 2 --duration 10ms")
		NewWithT(t).Expect(result).To(ends(4, failure, `suspect: rank 1 `))
	})
}

func TestABurnWithdrawsItsSuspectsOnceMostRanksAreWrong(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	const onAll = "rare-result:rank=0,every=100+rare-result:rank=1,every=1001+rare-result:rank=2,every=1002"
	cmd := start(t, argsOf("burn --ranks 3 --duration 1h --mock-fault "+onAll, out)...)
	hasWrongOnAll := HaveField("Burns", ConsistOf(HaveField("Results", BeNumerically(">", 15_000))))
	awaitBurn(t, out, "2m", hasWrongOnAll)
	g.Expect(cmd.Process.Signal(syscall.SIGINT)).To(Succeed())
	g.Expect(statusOf(cmd)).To(Equal(1))
	g.Expect(reportIn(t, out)).To(And(HaveField("Suspects", BeEmpty()), HaveField("Unblamed", ContainSubstring("of 3 ranks"))))
}

// awaitBurn returns when a checkpoint matches.
func awaitBurn(t *testing.T, out, within string, want OmegaMatcher) {
	t.Helper()
	NewWithT(t).Eventually(report.Read, within, "50ms").WithArguments(out).Should(want)
}

func TestABurnThatIsInterruptedOrKilledKeepsItsResults(t *testing.T) {
	t.Parallel()
	recorded := hasSeries("all-reduce on all ranks", "temperature")
	named := HaveField("Suspects", ConsistOf(HaveField("Rank", 1)))
	for _, tc := range []struct {
		signal syscall.Signal
		fault  string
		status verdict.Status
		before OmegaMatcher
		entry  OmegaMatcher
	}{
		{syscall.SIGINT, "", verdict.NoRun, recorded, burnEntry(report.NotChecked, `^it was cut short after \S+ under load, with 0 wrong of [\d,]+ results$`)},
		{syscall.SIGTERM, "rare-result:rank=1,every=200", verdict.Fail, And(recorded, named), burnEntry(report.NotMet, `under load, with [1-9]\d* wrong of`)},
		{syscall.SIGKILL, "rare-share:rank=1,every=200", verdict.Fail, And(recorded, named), burnEntry(report.NotChecked, `did not come to its end`)},
	} {
		g, out := NewWithT(t), t.TempDir()
		cmd := start(t, argsOf("burn --ranks 3 --duration 1h --mock-fault="+tc.fault, out)...)
		awaitBurn(t, out, "1m", tc.before)
		g.Expect(cmd.Process.Signal(tc.signal)).To(Succeed())
		g.Expect(statusOf(cmd)).To(BeElementOf(int(tc.status), -1))
		g.Expect(reportIn(t, out)).To(And(tc.before, tc.entry, HaveField("ExitStatus", tc.status)), "after %s", tc.signal)
		g.Expect(fileText(t, out, "report.html")).To(ContainSubstring("of 1h under load, and so not finished"))
		expectNoGreenReport(t, out)
	}
}

func TestABurnNamesTheHostOfAnRDMAPortThatFlaps(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	sysfs := t.TempDir()
	tree := sysfstest.New(t, sysfs)
	tree.AddNIC("mlx5_0", 400)
	cmd := start(t, argsOf("burn --ranks 1 --duration 1h --sysfs "+sysfs, out)...)
	awaitBurn(t, out, "1m", hasSeries("RDMA errors"))
	g.Expect(reportIn(t, out).Ledger.Findings).To(BeEmpty())
	tree.SetPort("mlx5_0", "counters/link_downed", 1)
	awaitBurn(t, out, "1m", HaveField("Suspects", ConsistOf(And(
		HaveField("Kind", report.BadHost), HaveField("Evidence", ConsistOf(ContainSubstring("mlx5_0 port 1: the link flapped")))))))
	g.Expect(cmd.Process.Signal(syscall.SIGINT)).To(Succeed())
	g.Expect(statusOf(cmd)).NotTo(BeZero())
	g.Expect(reportIn(t, out).Ledger.Findings).To(ContainElement(HaveField("Outcome", verdict.Unhealthy)))
}

func TestABurnThatTheDeadlineShortensIsNotChecked(t *testing.T) {
	testenv.WaitsOutATimeout(t)
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	g.Expect(testenv.Run(t, nil, binary(t), argsOf("burn --ranks 2 --deadline 6s", out)...)).To(ends(3, `not checked: burn 10m0s`))
	g.Expect(reportIn(t, out)).To(burnEntry(report.NotChecked, `under load, with 0 wrong of [\d,]+ results$`))
}

// residentMiB returns the memory of the driver, and that of its largest child.
func residentMiB(t *testing.T, driver *exec.Cmd) (own, child int) {
	processes, err := procfs.AllProcs()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, process := range processes {
		stat, err := process.Stat()
		switch {
		case err != nil: // it has ended
		case stat.PID == driver.Process.Pid:
			own = stat.ResidentMemory() >> 20
		case stat.PPID == driver.Process.Pid:
			child = max(child, stat.ResidentMemory()>>20)
		}
	}
	return own, child
}

func TestABurnNamesOneWrongResultInAMillionAndItsMemoryStaysFlat(t *testing.T) {
	testenv.Nightly(t)
	g, out := NewWithT(t), t.TempDir()
	const ranks = 4
	afterCalls := func(calls int) OmegaMatcher {
		return HaveField("Burns", ConsistOf(HaveField("Results", BeNumerically(">=", ranks*calls))))
	}
	cmd := start(t, argsOf("burn --ranks 4 --duration 1h --mock-fault rare-result:rank=3+rare-share:rank=1", out)...)
	awaitBurn(t, out, "10m", afterCalls(200_000))
	earlyDriver, earlyRank := residentMiB(t, cmd)
	awaitBurn(t, out, "30m", And(afterCalls(1_000_000), HaveField("Suspects", HaveLen(2))))
	lateDriver, lateRank := residentMiB(t, cmd)
	g.Expect(cmd.Process.Signal(syscall.SIGINT)).To(Succeed())
	g.Expect(statusOf(cmd)).To(Equal(1))

	written := reportIn(t, out)
	burnt := written.Burns[0]
	t.Logf("%d wrong of %d results in %.0f s\n%s", burnt.Wrong, burnt.Results, burnt.Seconds, written.Ledger.Findings[0].Message)
	t.Logf("the driver went from %d to %d MiB, and the largest rank from %d to %d", earlyDriver, lateDriver, earlyRank, lateRank)
	g.Expect(written.Suspects).To(ConsistOf(HaveField("Rank", 1), HaveField("Rank", 3)))
	const slack = 8 // for the collector
	g.Expect(lateDriver).To(BeNumerically("<=", earlyDriver+slack))
	g.Expect(lateRank).To(BeNumerically("<=", earlyRank+slack))
}
