package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const pciFolder = "/sys/bus/pci/devices"

type pciDevice struct{ vendor, device, class uint64 }

// PCI classes, with their subclass.
const (
	classVGA          = 0x0300
	class3D           = 0x0302
	classOtherDisplay = 0x0380
	classAccelerator  = 0x1200
)

func isNVIDIAGPU(d pciDevice) bool {
	return d.vendor == 0x10de && (d.class == classVGA || d.class == class3D)
}

// isAMDAccelerator leaves out desktop and integrated graphics. The MI100 and MI200 call themselves display controllers.
func isAMDAccelerator(d pciDevice) bool {
	return d.vendor == 0x1002 && (d.class == classAccelerator || d.class == classOtherDisplay && d.device >= 0x7380 && d.device <= 0x75ff)
}

// installed lists GPUs by the bus alone, which shows them even when their driver is dead.
func installed(folder string, isGPU func(pciDevice) bool) []string {
	var found []string
	entries, _ := os.ReadDir(folder) // a machine may have no PCI bus
	for _, entry := range entries {
		read := func(name string) uint64 {
			text, _ := os.ReadFile(filepath.Join(folder, entry.Name(), name))
			value, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 0, 32)
			return value
		}
		if d := (pciDevice{vendor: read("vendor"), device: read("device"), class: read("class") >> 8}); isGPU(d) {
			found = append(found, fmt.Sprintf("%04x:%04x at %s", d.vendor, d.device, entry.Name()))
		}
	}
	return found
}
