//go:build linux && cgo

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/rig"
	"github.com/allcheck/allcheck/internal/test/sysfstest"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// treeWithTwoPorts has a third that is unused.
func treeWithTwoPorts(t *testing.T, root string) sysfstest.Tree {
	tree := sysfstest.New(t, root)
	for number := range 3 {
		tree.AddNIC(fmt.Sprint("mlx5_", number), 400)
	}
	tree.Unplug("mlx5_2")
	tree.SetPort("mlx5_0", "counters/link_downed", 7)
	tree.Write("class/dmi/id/product_serial", "S-1")
	return tree
}

func hasEntry(name string, state report.EntryState) OmegaMatcher {
	return HaveField("Ledger.Entries", ContainElement(And(HaveField("Name", name), HaveField("State", state))))
}

func TestEachExpectationOfOneHostIsMetFailedOrNotChecked(t *testing.T) {
	t.Parallel()
	g, tree, folder := NewWithT(t), treeWithTwoPorts(t, t.TempDir()), t.TempDir()
	run := func(env []string, args string) testenv.Result {
		args += " --backends=mock --expect-nics=2 --expect-nic-rate=400 --sysfs=" + tree.Root + " --report-dir=" + folder
		return testenv.Run(t, env, binary(t), strings.Fields(args)...)
	}
	const health = "run --ranks=1 --label-filter=area:health"
	g.Expect(run(nil, health+" --expect-nvlinks=18")).To(ends(3, `asked for and not checked: expectation nvlinks=18`))
	g.Expect(reportIn(t, folder)).To(And(hasEntry("nics=2", report.Met), hasEntry("nic-rate=400", report.Met), hasEntry("nvlinks=18", report.NotChecked)))
	g.Expect(run([]string{"NCCL_IB_HCA=^mlx5_0"}, health)).To(ends(4, `1 RDMA port is active, want 2`))

	tree.SetPort("mlx5_1", "rate", "200 Gb/sec (2X NDR)")
	g.Expect(run(nil, "bench all-reduce -g 1 -b 8 -e 8")).To(ends(4, `1 unhealthy`))
	written := reportIn(t, folder)
	g.Expect(written).To(And(hasEntry("nics=2", report.Met), hasEntry("nic-rate=400", report.NotMet)))
	g.Expect(written.Suspects).To(HaveExactElements(And(HaveField("Kind", report.BadHost),
		HaveField("Evidence", HaveExactElements("mlx5_1 port 1 runs at 200 Gb/s, want 400 (expect.nic-rate)", HavePrefix("Reseat"))))))
	g.Expect(written.Inventory.Hosts).To(HaveExactElements(And(HaveField("Serial", "S-1"), HaveField("NICs", ContainElement(report.NIC{
		Name: "mlx5_1", Model: "MT4129 (MT_0000000838)", GUID: "0200:0000:0000:0031", Firmware: "28.39.1002",
		Ports: []report.Port{{Number: 1, LinkLayer: "InfiniBand", State: "ACTIVE", Gbps: 200}},
	})))))

	g.Expect(run(nil, health+" --known-failures=expected.rate=ordered")).To(ends(0, `1 known to fail`))
}

// flapAfterFirstReading makes a RoCE port whose count of flaps is 0 when it is first read, and 1 from then on.
func flapAfterFirstReading(t *testing.T, tree sysfstest.Tree, device string) {
	tree.SetPort(device, "link_layer", "Ethernet")
	tree.SetPort(device, "gid_attrs/ndevs/0", "eth2")
	tree.Write("class/net/eth2/later", 1)
	counter := filepath.Join(tree.Root, "class/net/eth2/carrier_down_count")
	NewWithT(t).Expect(syscall.Mkfifo(counter, 0o600)).To(Succeed())
	go func() {
		first, err := os.OpenFile(counter, os.O_WRONLY, 0) // which waits for the reader
		if err != nil {
			return // the test then sees no flap
		}
		defer first.Close()
		_ = os.Rename(filepath.Join(filepath.Dir(counter), "later"), counter)
		fmt.Fprintln(first, 0)
	}()
}

// hostsInFolders runs a job whose tasks each claim a host, and start in the folder of its name.
const hostsInFolders = `export ALLCHECK_TOKEN=a-token-for-a-test ALLCHECK_JOB_SIZE=4 ALLCHECK_COORDINATOR=127.0.0.1 ALLCHECK_JOB_ID=$$
for task in 1 2 3; do (cd "$HOSTS/node$task" && NODE_NAME=node$task JOB_COMPLETION_INDEX=$task "$@") & done
cd "$HOSTS/node0" && NODE_NAME=node0 JOB_COMPLETION_INDEX=0 "$@"
status=$?
wait
exit $status`

func TestEveryHostThatDiffersFromTheOthersIsNamed(t *testing.T) {
	t.Parallel()
	g, hosts, folder := NewWithT(t), t.TempDir(), t.TempDir()
	var trees []sysfstest.Tree
	for number := range 4 {
		trees = append(trees, treeWithTwoPorts(t, filepath.Join(hosts, fmt.Sprint("node", number))))
	}
	trees[0].SetPort("mlx5_1", "rate", "200 Gb/sec (2X NDR)")
	trees[2].Unplug("mlx5_0")
	trees[2].Write("class/infiniband/mlx5_1/fw_ver", "28.36.1010")
	flapAfterFirstReading(t, trees[3], "mlx5_1")

	result := testenv.Run(t, []string{"HOSTS=" + hosts}, "sh", "-c", hostsInFolders, "sh", binary(t),
		"run", "--backends=mock", "--ranks=4", "--label-filter=area:health", "--sysfs=/proc/self/cwd", "--report-dir="+folder)
	g.Expect(result).To(ends(4, `0 failed, 4 unhealthy`, `--exclude='node\[0,2-3\]'`))
	expectFailures(t, "health/ports", result)
	g.Expect(reportIn(t, folder).Hosts).To(ConsistOf(
		And(HaveField("Name", "node0"), HaveField("Reason", "mlx5_1 port 1 runs at 200 Gb/s, want 400 as on the other hosts")),
		And(HaveField("Name", "node1"), HaveField("Result", report.HostPassed)),
		And(HaveField("Name", "node2"), HaveField("Reason", HavePrefix("mlx5_0 port 1 is DOWN"))),
		And(HaveField("Name", "node3"), HaveField("Reason", HavePrefix("mlx5_1 port 1: the link flapped"))),
	))
}

func TestWhatIsExpectedOfEachGPU(t *testing.T) {
	t.Parallel()
	g, tree, folder := NewWithT(t), treeWithTwoPorts(t, t.TempDir()), t.TempDir()
	const aSwitch = "pci0000:40/0000:40:01.0/0000:41:00.0/"
	tree.AddPCI(aSwitch+"0000:42:00.0/0000:01:00.0", 1)
	tree.PlaceNIC("mlx5_1", aSwitch+"0000:42:01.0/0000:44:00.0", 1)
	args := "run --backends nccl --ranks 1 --focus ports.are|generation|NVLinks.are|GPUDirect --expect-nics 2 --expect-nvlinks 4 --expect-pcie-generation 5 --sysfs " + tree.Root

	result := onMock(t, "--mock-fault slow-slot", "", args)
	g.Expect(result).To(ends(4, `2 passed, 0 failed, 2 unhealthy`, `generation 4, want 5`, `GPUDirect RDMA is off.*GPU 0 \(0000:01:00.0\) and mlx5_1`))
	g.Expect(onMock(t, "--mock-fault nvlink-down:link=2", "", args)).To(ends(4, `NVLink 2 is down: the GPU has 3 up, want 4 \(expect.nvlinks\)`))

	tree.Write("module/nvidia_peermem/version", "595.0.0")
	g.Expect(onMock(t, "--mock-fault idle-pcie", "", args+" --report-dir "+folder)).To(ends(0, `4 passed, 0 failed;`))
	g.Expect(reportIn(t, folder).Inventory.Hosts[0].GPUs[0]).To(And(HaveField("Serial", "1000000000000"), HaveField("Firmware", "96.00.00.00.02"),
		HaveField("NUMANode", HaveValue(Equal(1))), HaveField("NearestNICs", ConsistOf("mlx5_1"))))
}

func TestAnOlderVBIOSThanOnAnotherHost(t *testing.T) {
	t.Parallel()
	result := testenv.Run(t, nil, binary(t), "mock", "--mock-fault=old-vbios:gpu=1", "--", "sh", "-c", twoHosts, "sh", binary(t), "run", "--backends=nccl", "--focus=VBIOS")
	NewWithT(t).Expect(result).To(ends(4, `suspect: rank 1 \(second, .*\n +the VBIOS is 96.00.00.00.01, want 96.00.00.00.02`))
}

// The ranks of the comparison of pairs only take times, so it has judged nothing when the Xid ends it.
func TestAnXidClearsAnotherHostOnlyIfThatHasPassedTheSpec(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		area, focus string
		want        report.Result
	}{{"ops", "reduce.sum", report.HostPassed}, {"bandwidth", "each.pair", report.HostNotChecked}} {
		g, folder := NewWithT(t), t.TempDir()
		result := testenv.Run(t, nil, binary(t), "mock", "--mock-fault=xid:gpu=1", "--", "sh", "-c", twoHosts, "sh", binary(t),
			"run", "--backends=nccl", "--ranks=2", "--label-filter=area:"+tc.area, "--focus="+tc.focus, "--report-dir="+folder)
		g.Expect(result).To(ends(4, `Xid 79`))
		g.Expect(reportIn(t, folder).Hosts).To(ConsistOf(
			And(HaveField("Name", "first"), HaveField("Result", tc.want)),
			And(HaveField("Name", "second"), HaveField("Result", report.HostFailed)),
		), tc.focus)
	}
}

func TestTheExpectedNetworkIsHeldAgainstRealNCCLsLog(t *testing.T) {
	t.Parallel()
	args := "run --backends nccl --ranks 1 --focus expected.network --nccl-library " + rig.Library(t, "2.32") + " --expect-network "
	NewWithT(t).Expect(onMock(t, "", "", args+"socket")).To(ends(0, `1 passed`))
	NewWithT(t).Expect(onMock(t, "", "", args+"IB")).To(ends(4, `the library uses the network Socket, want IB`))
}
