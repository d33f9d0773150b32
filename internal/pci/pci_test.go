package pci_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/test/sysfstest"
)

const (
	aSwitch = "pci0000:00/0000:00:01.0/0000:01:00.0/"
	gpuPath = aSwitch + "0000:02:00.0/0000:03:00.0"
)

func TestDistances(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	tree.AddPCI(gpuPath, 0)
	gpu := pci.Find(tree.Root, "0000:03:00.0")
	for _, tc := range []struct {
		path string
		node int
		want pci.Distance
	}{
		{aSwitch + "0000:02:01.0/0000:04:00.0", 0, pci.SameSwitch},
		{"pci0000:00/0000:00:02.0/0000:05:00.0", 0, pci.SameHostBridge},
		{"pci0000:40/0000:40:01.0/0000:41:00.0", 0, pci.SameNode},
		{"pci0000:80/0000:80:01.0/0000:81:00.0", 1, pci.OtherNode},
	} {
		tree.AddPCI(tc.path, tc.node)
		g.Expect(gpu.DistanceTo(pci.Find(tree.Root, filepath.Base(tc.path)))).To(Equal(tc.want), tc.path)
	}
	g.Expect(gpu.BridgesBetween(pci.Find(tree.Root, "0000:04:00.0"))).To(Equal([]string{"0000:02:00.0", "0000:02:01.0"}))
}

func TestPlacesThatAreOutOfTheOrdinary(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	const onHyperV = "devices/ACPI0004:00/VMBUS:00/47505500-0001/pci0001:00/0001:00:00.0"
	tree.Write(onHyperV+"/mlx5_core.sf.2/uevent", "")
	tree.Write("devices/virtual/infiniband/rxe0/fw_ver", "0.0.0")

	g.Expect(pci.PlaceOf(filepath.Join(tree.Root, onHyperV, "mlx5_core.sf.2"))).
		To(Equal(pci.Place{Path: []string{"pci0001:00", "0001:00:00.0"}, NUMANode: pci.NoNode}))
	g.Expect(pci.PlaceOf(filepath.Join(tree.Root, "devices/virtual/infiniband/rxe0")).IsKnown()).To(BeFalse())
	g.Expect(pci.Find(tree.Root, "0000:09:00.0").IsKnown()).To(BeFalse())
	g.Expect(pci.Find(tree.Root, "").IsKnown()).To(BeFalse())
}

func TestRedirectsAreReadOnlyFromWholeRegisters(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	tree.AddPCI(gpuPath, 0)
	redirects := func() map[string]bool { return pci.Redirects(tree.Root, pci.Find(tree.Root, "0000:03:00.0")) }
	setRegisters := func(registers []byte) {
		g.Expect(os.WriteFile(filepath.Join(tree.Root, "bus/pci/devices/0000:00:01.0/config"), registers, 0o600)).To(Succeed())
	}
	tree.SetACS("0000:01:00.0", false)
	tree.SetACS("0000:02:00.0", true)
	setRegisters(make([]byte, 64))
	g.Expect(redirects()).To(Equal(map[string]bool{"0000:01:00.0": false, "0000:02:00.0": true}))

	circular := make([]byte, 4096)
	binary.LittleEndian.PutUint32(circular[0x100:], 0x100<<20|1)
	setRegisters(circular)
	g.Expect(redirects()).To(HaveKeyWithValue("0000:00:01.0", false))
}

func TestLinks(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	tree.Write("current_link_speed", "Unknown")
	tree.Write("current_link_width", 0)
	tree.Write("max_link_speed", "32.0 GT/s PCIe")
	tree.Write("max_link_width", 16)
	now, best := pci.LinksOf(tree.Root)
	g.Expect(now).To(BeZero())
	g.Expect(best).To(Equal(pci.Link{GTps: 32, Lanes: 16}))
}
