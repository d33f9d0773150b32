package pci

import (
	"encoding/binary"
	"os"
	"path/filepath"
)

// These are PCI_CFG_SPACE_SIZE, PCI_EXT_CAP_ID_ACS, PCI_ACS_CTRL, PCI_ACS_RR and PCI_ACS_CR, in Linux's pci_regs.h.
const (
	firstExtendedCapability = 0x100
	acsCapability           = 0x0d
	acsControl              = 6
	redirectsRequests       = 0x4
	redirectsCompletions    = 0x8
)

// Redirects says of each bridge above a device, by its address, whether its access control services (ACS) send traffic between
// two devices up to the processor. It leaves out a bridge whose registers cannot be read, as only root may. root is where sysfs is mounted.
func Redirects(root string, place Place) map[string]bool {
	redirects := map[string]bool{}
	if !place.IsKnown() {
		return redirects
	}
	for _, bridge := range place.Path[1 : len(place.Path)-1] {
		registers, _ := os.ReadFile(filepath.Join(folderOf(root, bridge), "config")) // any other user gets the first 64 bytes
		if len(registers) >= firstExtendedCapability {
			redirects[bridge] = isRedirecting(registers)
		}
	}
	return redirects
}

// isRedirecting follows the list of extended capabilities, which a device that is gone or broken may have lead in a circle.
func isRedirecting(registers []byte) bool {
	const smallestCapability = 8
	offset := firstExtendedCapability
	for range len(registers) / smallestCapability {
		if offset < firstExtendedCapability || offset+smallestCapability > len(registers) {
			break
		}
		header := binary.LittleEndian.Uint32(registers[offset:])
		if header&0xffff == acsCapability {
			return binary.LittleEndian.Uint16(registers[offset+acsControl:])&(redirectsRequests|redirectsCompletions) != 0
		}
		offset = int(header>>20) &^ 3
	}
	return false
}

// BridgesBetween returns the addresses of the bridges, below the lowest that both are behind, on the way from one device to another.
func (p Place) BridgesBetween(other Place) []string {
	shared := p.SharedBridges(other)
	var bridges []string
	for _, path := range [][]string{p.Path, other.Path} {
		if shared < len(path) {
			bridges = append(bridges, path[shared:len(path)-1]...)
		}
	}
	return bridges
}
