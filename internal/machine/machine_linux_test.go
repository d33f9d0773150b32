package machine_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/machine"
	"github.com/allcheck/allcheck/internal/test/sysfstest"
)

func TestAPlaceholderIsNoSerialNumber(t *testing.T) {
	g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
	tree.Write("class/dmi/id/product_serial", "To Be Filled By O.E.M.")
	g.Expect(machine.Read(tree.Root).Serial).To(BeEmpty())
	tree.Write("class/dmi/id/chassis_serial", "C1")
	g.Expect(machine.Read(tree.Root).Serial).To(Equal("C1"))
	tree.Write("class/dmi/id/product_serial", "P1 ")
	g.Expect(machine.Read(tree.Root).Serial).To(Equal("P1"))
}

func TestEachModuleOfPeerMemoryIsFound(t *testing.T) {
	for _, module := range []string{"module/nvidia_peermem", "kernel/mm/memory_peers/nv_mem", "kernel/mm/memory_peers/nv_mem_nc"} {
		g, tree := NewWithT(t), sysfstest.New(t, t.TempDir())
		g.Expect(machine.HasPeerMemory(tree.Root)).To(BeFalse())
		tree.Write(module+"/version", "1")
		g.Expect(machine.HasPeerMemory(tree.Root)).To(BeTrue(), module)
	}
}
