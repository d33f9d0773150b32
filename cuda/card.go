//go:build linux && cgo

package cuda

// #include "calls.h"
import "C"

import (
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// card is [ccl.Extras.Card].
func (d *device) card() (ccl.Card, error) {
	if err := d.checkThread(); err != nil {
		return ccl.Card{}, err
	}
	var address [32]C.char
	if err := gpuError("reading the PCI address", C.call_device_pci(&address[0], C.int(len(address)-1), d.own.device)); err != nil {
		return ccl.Card{}, err
	}
	var free, total C.size_t
	if err := gpuError("measuring the free memory", C.call_memory_info(&free, &total)); err != nil {
		return ccl.Card{}, err
	}
	return ccl.Card{
		PCIAddress:     strings.ToLower(C.GoString(&address[0])),
		TotalMemory:    int(total),
		FreeMemory:     int(free),
		LibraryVersion: d.version,
	}, nil
}
