package rdma_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/test/sysfstest"
)

func read(t *testing.T, tree sysfstest.Tree) rdma.Reading {
	t.Helper()
	reading, err := rdma.Read(tree.Root)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return reading
}

func TestADeviceThatCannotBeReadSpoilsNoOther(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	g.Expect(read(t, tree).Devices).To(BeEmpty())
	for _, name := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		tree.AddNIC(name, 400)
	}
	tree.Remove("class/infiniband/mlx5_0/ports/1/rate")
	tree.SetPort("mlx5_1", "counters/symbol_error", "N/A (no PMA)")
	tree.SetPort("mlx5_1", "counters/link_downed", 3)
	tree.Unplug("mlx5_2")

	reading := read(t, tree)
	g.Expect(reading.Unreadable()).To(HaveExactElements(And(HaveField("Name", "mlx5_0"), HaveField("Failure", ContainSubstring("rate")))))
	g.Expect(reading.InUse()).To(HaveExactElements(And(HaveField("Kind()", "MT4129 (MT_0000000838)"), HaveField("Firmware", "28.39.1002"))))
	g.Expect(reading.Active()).To(HaveExactElements(And(HaveField("Name()", "mlx5_1:1"), HaveField("Gbps", 400.0),
		HaveField("Errors()", uint64(3)), HaveField("Counters", Not(HaveKey("symbol_error"))))))
	g.Expect(reading.Ports()[1].Status()).To(Equal("DOWN (Polling)"))
}

func TestAFolderThatIsNoSysfsIsRefused(t *testing.T) {
	for _, root := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		NewWithT(t).Expect(rdma.Read(root)).Error().To(MatchError(ContainSubstring("want the folder where sysfs is mounted")))
	}
}

func TestTheFlapsOfRoCEComeFromItsInterface(t *testing.T) {
	tree := sysfstest.New(t, t.TempDir())
	tree.AddNIC("mlx5_0", 200)
	tree.SetPort("mlx5_0", "link_layer", "Ethernet")
	tree.SetPort("mlx5_0", "gid_attrs/ndevs/0", "eth2")
	tree.Write("class/net/eth2/carrier_down_count", 4)
	before := read(t, tree)
	tree.Write("class/net/eth2/carrier_down_count", 5)
	NewWithT(t).Expect(rdma.Rises(before, read(t, tree))).To(HaveExactElements(And(HaveField("Counter", "carrier_down_count"), HaveField("IsFault", true))))
}

func TestTheNearestNICIsAnActiveOne(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	const aSwitch = "pci0000:00/0000:00:01.0/0000:01:00.0/"
	tree.AddPCI(aSwitch+"0000:02:00.0/0000:03:00.0", 0)
	for name, path := range map[string]string{
		"mlx5_0": "pci0000:00/0000:00:02.0/0000:06:00.0",
		"mlx5_1": aSwitch + "0000:02:01.0/0000:04:00.0",
		"mlx5_2": aSwitch + "0000:02:02.0/0000:05:00.0",
	} {
		tree.AddNIC(name, 400)
		tree.PlaceNIC(name, path, 0)
	}
	gpu := pci.Find(tree.Root, "0000:03:00.0")
	g.Expect(read(t, tree).Nearest(gpu)).To(HaveExactElements(HaveField("Name", "mlx5_1"), HaveField("Name", "mlx5_2")))
	tree.Unplug("mlx5_1")
	tree.Unplug("mlx5_2")
	g.Expect(read(t, tree).Nearest(gpu)).To(HaveExactElements(HaveField("Name", "mlx5_0")))
	g.Expect(read(t, tree).Nearest(pci.Place{})).To(BeEmpty())
}
