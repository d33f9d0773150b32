package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Readable checks that a sensor which the GPU has could be read.
func Readable[T any](sensor string, reading ccl.Reading[T]) error {
	if reading.Failure != "" {
		return fmt.Errorf("the GPU should report %s, but reading that failed: %s", sensor, reading.Failure)
	}
	return nil
}

// DriverVersion checks that the driver gives one.
func DriverVersion(version string) error {
	if version == "" {
		return errors.New("the driver gives an empty text as its version, want a version")
	}
	return nil
}

// Managed checks that a GPU is among those that the driver manages.
func Managed(gpu ccl.Location, managed int) error {
	if managed <= int(gpu) {
		return fmt.Errorf("the driver manages %d GPUs, and this rank's is number %d, so want at least %d", managed, int(gpu), int(gpu)+1)
	}
	return nil
}

// UncorrectableECC checks that there has been no such error. The count runs from the driver's load, as
// those of NVLinks do, but here one is too many. DCGM's MonitorMemVolatileDbes also fails on any.
func UncorrectableECC(count uint64) error {
	if count > 0 {
		return fmt.Errorf("there have been %d uncorrectable ECC errors since the driver was loaded, and a healthy GPU has none", count)
	}
	return nil
}

// RowRemaps checks that no repair of memory is pending or has failed.
func RowRemaps(remaps ccl.RowRemaps) error {
	switch {
	case remaps.Failed:
		return errors.New("a row remap has failed, so a bad row of memory is still in use: the GPU needs replacing")
	case remaps.Pending:
		return errors.New("a row remap is pending, so a bad row of memory is still in use: the GPU needs a reset")
	default:
		return nil
	}
}

// Throttling checks that there is no reason for which the clocks are held down.
func Throttling(reasons []string) error {
	if len(reasons) > 0 {
		return fmt.Errorf("the clocks should not be throttled, and are held down by: %s", listed(reasons))
	}
	return nil
}

// Temperature checks that the GPU is cooler than where it slows down.
func Temperature(celsius ccl.Temperature) error {
	if celsius.Now >= celsius.Slowdown {
		return fmt.Errorf("the GPU is at %d degrees Celsius, and must be below %d, where it slows down", celsius.Now, celsius.Slowdown)
	}
	return nil
}

// PCIeWidth checks that the link has all its lanes.
func PCIeWidth(lanes ccl.Lanes) error {
	if lanes.Now != lanes.Max {
		return fmt.Errorf("the PCIe link has %d lanes, and this GPU and slot can have %d: reseat the GPU and its riser", lanes.Now, lanes.Max)
	}
	return nil
}

// Fabric checks that the GPU has joined its NVSwitch fabric.
func Fabric(fabric ccl.Fabric) error {
	if !fabric.Ready {
		return fmt.Errorf("the GPU has not joined its NVSwitch fabric: %s", fabric.State)
	}
	return nil
}

// ActiveNVLinks returns the numbers of the links that are up.
func ActiveNVLinks(links []ccl.Link) []int {
	var numbers []int
	for number, link := range links {
		if link.Active {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// DownNVLinks names the links with those numbers as being down.
func DownNVLinks(numbers []int) string {
	switch len(numbers) {
	case 0:
		return "NVLinks are missing"
	case 1:
		return fmt.Sprintf("NVLink %d is down", numbers[0])
	default:
		return fmt.Sprintf("NVLinks %s are down", listed(numbers))
	}
}

// NVLinkErrors checks that no link has a fault. Each text is a link's [ccl.Link.Faults].
func NVLinkErrors(faults []string) error {
	faults = slices.DeleteFunc(slices.Clone(faults), func(fault string) bool { return fault == "" })
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "\n") + "\nReset the GPU. If the errors come back, have it or its board reseated or replaced")
	}
	return nil
}

// Network checks that a library which has fallen back to sockets, for the reason that its log gives, had no RDMA device to use.
// The reason is empty if it has not fallen back.
func Network(fallbackReason string, rdmaDevices []string) error {
	if fallbackReason == "" || len(rdmaDevices) == 0 {
		return nil
	}
	return fmt.Errorf("the library uses sockets between hosts, though this host has the RDMA devices %s. It says:\n  %s\n"+
		"If sockets are what you want, set NCCL_NET=Socket", listed(rdmaDevices), strings.ReplaceAll(fallbackReason, "\n", "\n  "))
}
