// Package pci reads from sysfs where a device is on the PCI bus, and how far that is from another.
package pci

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Place is where a device is. The zero Place is not known.
type Place struct {
	// Path leads from a host bridge, such as "pci0000:00", through the address of each bridge on the way, to the device's own.
	Path []string
	// NUMANode is [NoNode] where the firmware names none.
	NUMANode int
}

// NoNode is the kernel's number for no NUMA node.
const NoNode = -1

var (
	hostBridge = regexp.MustCompile(`^pci[0-9a-f]{4,}:[0-9a-f]{2}$`)
	address    = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
)

// Find returns the place of the device with an address such as "0000:5d:00.0". root is where sysfs is mounted.
func Find(root, address string) Place {
	if address == "" {
		return Place{}
	}
	return PlaceOf(folderOf(root, address))
}

func folderOf(root, address string) string {
	return filepath.Join(root, "bus", "pci", "devices", address)
}

// PlaceOf returns the place of the device that a link in sysfs leads to, or of the PCI device that this is a part of.
func PlaceOf(link string) Place {
	folder, err := filepath.EvalSymlinks(link)
	if err != nil {
		return Place{}
	}
	names := strings.Split(folder, string(filepath.Separator))
	first := slices.IndexFunc(names, hostBridge.MatchString)
	if first < 0 {
		return Place{}
	}
	end := first + 1
	for end < len(names) && address.MatchString(names[end]) {
		end++
	}
	if end == first+1 {
		return Place{}
	}
	device := strings.Join(names[:end], string(filepath.Separator))
	return Place{Path: names[first:end], NUMANode: numaNode(device)}
}

func numaNode(folder string) int {
	text, _ := os.ReadFile(filepath.Join(folder, "numa_node")) // a kernel without NUMA has no such file
	node, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return NoNode
	}
	return node
}

// IsKnown reports whether sysfs shows the device.
func (p Place) IsKnown() bool { return len(p.Path) > 0 }

// Address is the device's own, or "" if its place is not known.
func (p Place) Address() string {
	if !p.IsKnown() {
		return ""
	}
	return p.Path[len(p.Path)-1]
}

// Distance is how far traffic between two devices must go. The nearer is the lesser.
type Distance int

// The distances. In the words of "nvidia-smi topo" they are PIX or PXB, PHB, NODE and SYS.
const (
	SameSwitch Distance = iota
	SameHostBridge
	SameNode
	OtherNode
)

func (d Distance) String() string {
	return [...]string{"on the same PCIe switch", "across a host bridge", "across host bridges of one NUMA node", "on another NUMA node"}[d]
}

// SharedBridges counts the bridges that both devices are behind, with the host bridge.
func (p Place) SharedBridges(other Place) int {
	shared := 0
	for shared < min(len(p.Path), len(other.Path)) && p.Path[shared] == other.Path[shared] {
		shared++
	}
	return shared
}

// DistanceTo needs both places to be known.
func (p Place) DistanceTo(other Place) Distance {
	switch shared := p.SharedBridges(other); {
	case shared > 1:
		return SameSwitch
	case shared == 1:
		return SameHostBridge
	case p.NUMANode == other.NUMANode:
		return SameNode
	default:
		return OtherNode
	}
}
