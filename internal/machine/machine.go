// Package machine reads what a host says of itself without any GPU's driver: its serial number, its RDMA devices, and what RDMA needs of it.
package machine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
)

// Reading is what the inventory keeps of a host.
type Reading struct {
	// Serial is empty if the host has none, or this user may not read it.
	Serial string
	RDMA   rdma.Reading
	// GPUs holds, by PCI address, those that were asked about and that sysfs shows.
	GPUs map[string]Neighbourhood
}

// Neighbourhood is what is near to a GPU.
type Neighbourhood struct {
	// NUMANode is nil where the firmware names none.
	NUMANode *int
	// NICs names the nearest of those that NCCL may use.
	NICs []string
}

// Read leaves out what it cannot read, since no run should fail for its inventory. root is where sysfs is mounted.
func Read(root string, gpuAddresses ...string) Reading {
	ports, _ := rdma.Read(root) // the checks of the ports read them again, and report this
	reading := Reading{Serial: serial(root), RDMA: ports, GPUs: map[string]Neighbourhood{}}
	for _, address := range gpuAddresses {
		if place := pci.Find(root, address); place.IsKnown() {
			reading.GPUs[address] = neighbourhoodOf(place, ports.Select(ncclenv.Value(rdma.SelectionVariable)))
		}
	}
	return reading
}

func neighbourhoodOf(place pci.Place, ports rdma.Reading) Neighbourhood {
	var near Neighbourhood
	if place.NUMANode != pci.NoNode {
		near.NUMANode = &place.NUMANode
	}
	for _, device := range ports.Nearest(place) {
		near.NICs = append(near.NICs, device.Name)
	}
	return near
}

// placeholders are what firmware has for a serial number where its maker has set none.
var placeholders = []string{
	"", "0", "none", "n/a", "unknown", "not specified", "not applicable", "default string", "to be filled by o.e.m.",
	"system serial number", "chassis serial number", "0123456789", "1234567890",
}

// serial prefers the number on the product's label. Several hosts may share a chassis.
func serial(root string) string {
	for _, name := range []string{"product_serial", "chassis_serial", "board_serial"} {
		text, _ := os.ReadFile(filepath.Join(root, "class", "dmi", "id", name)) // only root may
		number := strings.TrimSpace(string(text))
		if !slices.Contains(placeholders, strings.ToLower(number)) {
			return number
		}
	}
	return ""
}

// HasPeerMemory reports whether the kernel has a module by which a NIC can reach a GPU's memory.
// The files are those that ncclIbGdrSupport looks for, in NCCL's src/transport/net_ib/gdr.cc.
func HasPeerMemory(root string) bool {
	modules := []string{"module/nvidia_peermem", "kernel/mm/memory_peers/nv_mem", "kernel/mm/memory_peers/nv_mem_nc"}
	return slices.ContainsFunc(modules, func(module string) bool {
		_, err := os.Stat(filepath.Join(root, module, "version"))
		return err == nil
	})
}
