// Package sysfstest writes folders that are laid out as Linux's sysfs is, with RDMA devices and a PCI bus.
package sysfstest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Tree is one host's sysfs. Its methods end the test on an error.
type Tree struct {
	t testing.TB
	// Root is what the sysfs setting takes.
	Root string
}

// New returns a tree with no device, in a folder that it makes if need be.
func New(t testing.TB, root string) Tree {
	t.Helper()
	tree := Tree{t: t, Root: root}
	tree.check(os.MkdirAll(filepath.Join(root, "class"), 0o755))
	return tree
}

func (tree Tree) check(err error) {
	tree.t.Helper()
	if err != nil {
		tree.t.Fatal(err)
	}
}

// Write sets a file, given by its path from the root, to a line of text.
func (tree Tree) Write(path string, value any) {
	tree.t.Helper()
	tree.writeBytes(path, fmt.Appendln(nil, value))
}

func (tree Tree) writeBytes(path string, content []byte) {
	tree.t.Helper()
	file := filepath.Join(tree.Root, path)
	tree.check(os.MkdirAll(filepath.Dir(file), 0o755))
	tree.check(os.WriteFile(file, content, 0o644))
}

// Remove removes a file or a folder, given by its path from the root.
func (tree Tree) Remove(path string) {
	tree.t.Helper()
	tree.check(os.RemoveAll(filepath.Join(tree.Root, path)))
}

// AddNIC adds a ConnectX-7 whose port 1 is active on InfiniBand at that rate, and has counted no error.
func (tree Tree) AddNIC(name string, gbps float64) {
	tree.t.Helper()
	folder := "class/infiniband/" + name
	tree.Write(folder+"/hca_type", "MT4129")
	tree.Write(folder+"/board_id", "MT_0000000838")
	tree.Write(folder+"/fw_ver", "28.39.1002")
	tree.Write(folder+"/node_guid", fmt.Sprintf("0200:0000:0000:%04x", name[len(name)-1]))
	tree.SetPort(name, "link_layer", "InfiniBand")
	tree.SetPort(name, "state", "4: ACTIVE")
	tree.SetPort(name, "phys_state", "5: LinkUp")
	tree.SetPort(name, "rate", fmt.Sprintf("%g Gb/sec (4X NDR)", gbps))
	for _, counter := range []string{"link_downed", "link_error_recovery", "symbol_error", "port_rcv_errors", "port_xmit_discards"} {
		tree.SetPort(name, "counters/"+counter, 0)
	}
}

// SetPort sets a file of a device's port 1, such as "counters/link_downed".
func (tree Tree) SetPort(name, file string, value any) {
	tree.t.Helper()
	tree.Write("class/infiniband/"+name+"/ports/1/"+file, value)
}

// Unplug takes a device's port 1 down.
func (tree Tree) Unplug(name string) {
	tree.t.Helper()
	tree.SetPort(name, "state", "1: DOWN")
	tree.SetPort(name, "phys_state", "2: Polling")
	tree.SetPort(name, "rate", "10 Gb/sec (4X SDR)")
}

// AddPCI adds a device and the bridges above it, given as in "pci0000:00/0000:00:01.0/0000:01:00.0".
func (tree Tree) AddPCI(path string, numaNode int) {
	tree.t.Helper()
	tree.Write("devices/"+path+"/numa_node", numaNode)
	for ; strings.Contains(path, "/"); path = filepath.Dir(path) {
		tree.link("bus/pci/devices/"+filepath.Base(path), "devices/"+path)
	}
}

// PlaceNIC is [Tree.AddPCI] for a NIC that has been added.
func (tree Tree) PlaceNIC(name, path string, numaNode int) {
	tree.t.Helper()
	tree.AddPCI(path, numaNode)
	tree.link("class/infiniband/"+name+"/device", "devices/"+path)
}

func (tree Tree) link(from, to string) {
	tree.t.Helper()
	tree.Remove(from)
	tree.check(os.MkdirAll(filepath.Join(tree.Root, filepath.Dir(from)), 0o755))
	target, err := filepath.Rel(filepath.Dir(from), to)
	tree.check(err)
	tree.check(os.Symlink(target, filepath.Join(tree.Root, from)))
}

// SetACS gives the bridge at that address its registers, as root reads them, with ACS as the second of its extended capabilities.
func (tree Tree) SetACS(address string, redirects bool) {
	tree.t.Helper()
	registers := make([]byte, 4096)
	binary.LittleEndian.PutUint32(registers[0x100:], 0x148<<20|0x0001)
	binary.LittleEndian.PutUint32(registers[0x148:], 0x000d)
	registers[0x148+4] = 0x1f // what it can do
	if redirects {
		registers[0x148+6] = 0x1d
	}
	tree.writeBytes("bus/pci/devices/"+address+"/config", registers)
}
