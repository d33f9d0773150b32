package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const pciFolder = "/sys/bus/pci/devices"

// pciDevice is how a device on the bus identifies itself. The class includes the subclass.
type pciDevice struct{ vendor, device, class uint64 }

const (
	vendorNVIDIA = 0x10de
	vendorAMD    = 0x1002

	classVGA          = 0x0300
	class3D           = 0x0302
	classOtherDisplay = 0x0380
	classAccelerator  = 0x1200

	// The devices from firstInstinct to lastInstinct include the MI100 and MI200, which call themselves display controllers.
	firstInstinct, lastInstinct = 0x7380, 0x75ff
)

func isNVIDIAGPU(d pciDevice) bool {
	return d.vendor == vendorNVIDIA && (d.class == classVGA || d.class == class3D)
}

// isAMDAccelerator leaves out desktop and integrated graphics.
func isAMDAccelerator(d pciDevice) bool {
	isOlderInstinct := d.class == classOtherDisplay && d.device >= firstInstinct && d.device <= lastInstinct
	return d.vendor == vendorAMD && (d.class == classAccelerator || isOlderInstinct)
}

// installed lists GPUs, as in "10de:2330 at 0000:5d:00.0", by the bus alone, which shows them even when their driver is dead.
func installed(folder string, isGPU func(pciDevice) bool) []string {
	var found []string
	entries, _ := os.ReadDir(folder) // a machine may have no PCI bus
	for _, entry := range entries {
		if d := readPCIDevice(filepath.Join(folder, entry.Name())); isGPU(d) {
			found = append(found, fmt.Sprintf("%04x:%04x at %s", d.vendor, d.device, entry.Name()))
		}
	}
	return found
}

// readPCIDevice reads a device's folder in sysfs. A number that cannot be read is 0.
func readPCIDevice(folder string) pciDevice {
	read := func(name string) uint64 {
		text, _ := os.ReadFile(filepath.Join(folder, name))
		value, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 0, 32)
		return value
	}
	const interfaceBits = 8 // which follow the subclass
	return pciDevice{vendor: read("vendor"), device: read("device"), class: read("class") >> interfaceBits}
}
