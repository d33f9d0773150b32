//go:build linux && cgo

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/rig"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// These tests hold what allcheck makes of NCCL's log against the real library's own.

func eachRelease(t *testing.T, test func(t *testing.T, release, onRig string)) {
	for _, release := range []string{"2.22", "2.32"} {
		t.Run(release, func(t *testing.T) { test(t, release, " --backends nccl --nccl-library "+rig.Library(t, release)) })
	}
}

func TestTheReportsNameWhatNCCLChoseAndTheUserKeepsTheirLog(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, release, onRig string) {
		g := NewWithT(t)
		folder := t.TempDir()
		env := "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=GRAPH NCCL_DEBUG_FILE=" + folder + "/nccl.%p"
		result := onMock(t, "", env, "run --ranks 2 --focus ops:.reduce.sum --report-dir "+folder+onRig)
		shown := `release ` + release + `\.\d+\S+; network Socket; transport P2P/\w+; algorithm (Ring|Tree)/LL`
		g.Expect(result).To(ends(0, `its log shows: `+shown))
		g.Expect(reportIn(t, folder).Specs[0].Choices).To(And(HaveField("Networks", ConsistOf("Socket")), HaveField("Algorithms", HaveLen(1))))
		g.Expect(fileText(t, folder, "junit.xml")).To(MatchRegexp(shown))
		g.Expect(fileText(t, folder, "report.html")).To(MatchRegexp(shown))

		logs, _ := filepath.Glob(folder + "/nccl.*")
		g.Expect(logs).To(HaveLen(2))
		for _, log := range logs {
			g.Expect(fileText(t, log)).To(And(ContainSubstring("=== System"), ContainSubstring("Init COMPLETE"), Not(ContainSubstring("Bytes -> Algo"))))
		}
	})
}

func TestAForcedAlgorithmThatDidNotRunIsNotRun(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, release, onRig string) {
		g := NewWithT(t)
		folder := t.TempDir()
		result := onMock(t, "", "", "run --ranks 2 --level full --focus NCCL_ALGO=(Tree|CollNetChain).NCCL_PROTO=Simple --report-dir "+folder+onRig)
		reason := map[string]string{"2.22": "the library used Ring/Simple instead", "2.32": "the library cannot use it here"}[release]
		g.Expect(result).To(ends(0, `1 passed, 0 failed, 1 not run;`, `not run: CollNetChain/Simple with 2 ranks: `+reason))
		g.Expect(reportIn(t, folder).Specs).To(ConsistOf(
			And(HaveField("Outcome", verdict.Passed), HaveField("Choices.Algorithms", ConsistOf("Tree/Simple"))),
			HaveField("Outcome", verdict.NotRun)))
	})
}

func TestASumThatIsNotRepeatableFailsUnlessASwitchMadeIt(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	// The fault changes a last bit, which on this seed leaves every element within its bound.
	args := []string{
		"mock", "--mock-fault=unrepeatable:rank=0", "--", binary(t), "run", "--backends=nccl", "--nccl-library=" + rig.Library(t, "2.32"), "--ranks=4",
		"--seed=2", "--no-blame", "--focus=all-reduce is right throughout", "--calls=reduce-scatter sum float16 inexact count=8",
	}
	g.Expect(testenv.Run(t, []string{"NCCL_ALGO=NVLS"}, binary(t), args...)).
		To(ends(0, `algorithm NVLS/Simple`, `finding: a sum of float16 in a switch gave other bits`))
	g.Expect(testenv.Run(t, []string{"NCCL_ALGO=Ring"}, binary(t), args...)).To(ends(1, `gave other bits the second time`))
}

// twoHosts runs a job whose tasks claim a host each, and see a GPU each.
const twoHosts = `export ALLCHECK_TOKEN=a-token-for-a-test ALLCHECK_JOB_SIZE=2 ALLCHECK_COORDINATOR=127.0.0.1 ALLCHECK_JOB_ID=$$
NODE_NAME=second JOB_COMPLETION_INDEX=1 CUDA_VISIBLE_DEVICES=1 "$@" &
NODE_NAME=first JOB_COMPLETION_INDEX=0 CUDA_VISIBLE_DEVICES=0 "$@"
status=$?
wait
exit $status`

func TestHostsWithRDMADevicesFailOnSockets(t *testing.T) {
	t.Parallel()
	withRDMA, without := t.TempDir(), t.TempDir()
	NewWithT(t).Expect(os.MkdirAll(filepath.Join(withRDMA, "class/infiniband/mlx5_0"), 0o700)).To(Succeed())
	NewWithT(t).Expect(os.MkdirAll(filepath.Join(without, "class/net"), 0o700)).To(Succeed())
	for _, release := range []string{"2.22", "2.32"} {
		run := func(t *testing.T, command, sysfs string, env ...string) testenv.Result {
			return testenv.Run(t, env, binary(t), "mock", "--", "sh", "-c", twoHosts, "sh", binary(t), command, "--backends=nccl",
				"--nccl-library="+rig.Library(t, release), "--focus=fallen back", fmt.Sprint("--sysfs=", sysfs))
		}
		t.Run(release, func(t *testing.T) {
			g := NewWithT(t)
			for _, command := range []string{"run", "bench"} {
				g.Expect(run(t, command, withRDMA)).To(ends(4, `1 unhealthy`, `has the RDMA devices mlx5_0`, `NCCL_IB_DISABLE set by environment to 1`))
			}
			g.Expect(run(t, "run", without)).To(ends(0, `1 passed`))
			g.Expect(run(t, "run", withRDMA, "NCCL_NET=Socket")).To(ends(0, `1 passed`))
			g.Expect(run(t, "run", withRDMA, "NCCL_IB_HCA=^mlx5_0")).To(ends(0, `1 passed`))
		})
	}
}

// On this seed, a first transfer on one communicator is followed by a call on another, which crashes 2.22 unless the binding has ended the first.
func TestACallMayFollowOneThatDidNotBlockOnAnotherCommunicator(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, _, onRig string) {
		NewWithT(t).Expect(onMock(t, "", "", "run --ranks 2 --no-blame --seed 1798215981 --focus several.streams"+onRig)).To(ends(0, ` 0 failed`))
	})
}

func TestAKnownDefectIsFoundWhateverTheUserSaysOfBlocking(t *testing.T) {
	t.Parallel()
	args := "run --ranks 1 --focus reduce-scatter.is.right --backends nccl --nccl-library " + rig.Library(t, "2.32")
	for _, value := range []string{"0", "1"} {
		NewWithT(t).Expect(onMock(t, "", "NCCL_COMM_BLOCKING="+value, args)).To(ends(0, `1 known defect`))
	}
}
