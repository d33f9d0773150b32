//go:build linux

package clustertest

import (
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// startWithOwnFolders starts a job whose hosts share no folder, and returns each host's copy and folder.
func startWithOwnFolders(t *testing.T, hosts []*host, args string) (copies []*process, folders []string) {
	for index := range hosts {
		folders = append(folders, t.TempDir())
		copies = append(copies, startCopy(t, hosts, index, "allcheck run --backends mock "+args+" --report-dir "+folders[index]))
	}
	return copies, folders
}

func TestAnotherHostWritesTheReportsOfALostFirstHost(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const fault = "bitflip:rank=2,call=broadcast+hang:rank=0,call=all-reduce,dtype=float32"
	copies, folders := startWithOwnFolders(t, newHosts(t, 4), "--label-filter area:ops --timeout 1h --mock-fault "+fault)
	g.Eventually(report.Read, "2m", "20ms").WithArguments(folders[0]).Should(HaveField("Specs", ContainElement(HaveField("Outcome", verdict.Failed))))
	g.Expect(copies[0].cmd.Process.Kill()).To(Succeed())

	for _, heir := range []int{1, 3} {
		g.Expect(copies[heir].wait()).To(ends(1, `lost the first host, node1`, `report.html are in \S+, on node`))
		g.Expect(reportIn(t, folders[heir])).To(And(
			HaveField("Verdict", report.Partial), HaveField("ExitStatus", verdict.Fail), HaveField("Inventory.Hosts", HaveLen(4)),
			HaveField("Specs", ContainElement(HaveField("Outcome", verdict.Failed))),
			HaveField("Suspects", ConsistOf(HaveField("Host", "node1"), HaveField("Host", "node3")))))
	}
	g.Expect(copies[2].wait()).To(ends(3, `lost the first host, node1`))
}

func TestTheDeadlineHoldsWhileTheFirstHostStandsStill(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	copies, folders := startWithOwnFolders(t, newHosts(t, 2), "--label-filter area:ops --timeout 1h --deadline 12s --mock-fault hang:rank=1,call=all-reduce")
	awaitAPass(t, folders[0])
	g.Expect(copies[0].cmd.Process.Signal(syscall.SIGSTOP)).To(Succeed())
	g.Expect(copies[1].wait()).To(ends(3, `it had not ended the run by the deadline`))
	g.Expect(reportIn(t, folders[1])).To(And(HaveField("Verdict", report.Partial), HaveField("Suspects", BeEmpty())))
	g.Expect(copies[0].cmd.Process.Signal(syscall.SIGCONT)).To(Succeed())
	g.Expect(copies[0].wait()).To(ends(3))
}
