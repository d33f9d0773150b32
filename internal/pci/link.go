package pci

import (
	"fmt"
	"os"
	"path/filepath"
)

// Link is the speed of a device's PCIe link. The zero Link is not known, as in most virtual machines.
type Link struct {
	// GTps is the rate of one lane, in 1e9 transfers a second.
	GTps  float64
	Lanes int
}

// LinksOf returns the link that the device with that folder in sysfs has now, and the best that it could have in any slot.
func LinksOf(folder string) (now, best Link) {
	return readLink(folder, "current"), readLink(folder, "max")
}

func readLink(folder, which string) Link {
	var link Link
	speed, _ := os.ReadFile(filepath.Join(folder, which+"_link_speed")) // such as "32.0 GT/s PCIe", or "Unknown"
	width, _ := os.ReadFile(filepath.Join(folder, which+"_link_width"))
	_, speedErr := fmt.Sscan(string(speed), &link.GTps)
	_, widthErr := fmt.Sscan(string(width), &link.Lanes)
	if speedErr != nil || widthErr != nil || link.Lanes == 0 {
		return Link{}
	}
	return link
}

// Capacity is the rate of all lanes together.
func (l Link) Capacity() float64 { return l.GTps * float64(l.Lanes) }

func (l Link) String() string { return fmt.Sprintf("%g GT/s x%d", l.GTps, l.Lanes) }
