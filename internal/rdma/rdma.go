// Package rdma reads a host's RDMA devices from sysfs, and judges how their error counters rise. It opens no device.
package rdma

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/pci"
)

// Reading is the state of a host's RDMA devices at one moment.
type Reading struct {
	// At is by the host's own clock.
	At time.Time
	// Devices are in the order of their names.
	Devices []Device
}

// Device is one RDMA device.
type Device struct {
	// Name is the kernel's, such as mlx5_0.
	Name string
	// Model is the kind of chip, and Board the maker's name for the card. Firmware is made for one board. Any of these may be empty.
	Model, Board   string
	GUID, Firmware string
	// Place is on the PCI bus. It is the zero value for a device that is on none.
	Place pci.Place
	// Link is its PCIe link, and BestLink the best that it could have in any slot.
	Link, BestLink pci.Link
	// Ports are in the order of their numbers.
	Ports []Port
	// Failure says why the device could not be read. It then has only its name, its place and its link.
	Failure string
}

// Port is one port of a device.
type Port struct {
	Device string
	Number int
	// LinkLayer is "InfiniBand", or "Ethernet" for RoCE.
	LinkLayer string
	// State and PhysicalState are the kernel's words, such as "ACTIVE" and "LinkUp".
	State, PhysicalState string
	// Gbps is the rate. It means nothing unless the port is active.
	Gbps float64
	// Counters holds those of the error counters that the port has, by their names in sysfs. They run from the driver's load.
	Counters map[string]uint64
}

// Name is as NCCL_IB_HCA has it, such as "mlx5_0:1".
func (p Port) Name() string { return fmt.Sprintf("%s:%d", p.Device, p.Number) }

// String gives "mlx5_0 port 1".
func (p Port) String() string { return fmt.Sprintf("%s port %d", p.Device, p.Number) }

// IsActive reports whether the port can carry traffic.
func (p Port) IsActive() bool { return p.State == "ACTIVE" }

// Status gives both states, as in "DOWN (Polling)".
func (p Port) Status() string { return fmt.Sprintf("%s (%s)", p.State, p.PhysicalState) }

// Kind names the card, for a reader.
func (d Device) Kind() string {
	if d.Model != "" && d.Board != "" {
		return fmt.Sprintf("%s (%s)", d.Model, d.Board)
	}
	return cmp.Or(d.Model, d.Board)
}

// Ports returns those of all devices, in order.
func (r Reading) Ports() []Port {
	var ports []Port
	for _, device := range r.Devices {
		ports = append(ports, device.Ports...)
	}
	return ports
}

// Active returns the ports that can carry traffic, in order.
func (r Reading) Active() []Port {
	var active []Port
	for _, port := range r.Ports() {
		if port.IsActive() {
			active = append(active, port)
		}
	}
	return active
}

// InUse returns the devices that have an active port.
func (r Reading) InUse() []Device {
	return slices.DeleteFunc(slices.Clone(r.Devices), func(device Device) bool { return !slices.ContainsFunc(device.Ports, Port.IsActive) })
}

// Unreadable returns the devices that have a failure.
func (r Reading) Unreadable() []Device {
	var devices []Device
	for _, device := range r.Devices {
		if device.Failure != "" {
			devices = append(devices, device)
		}
	}
	return devices
}
