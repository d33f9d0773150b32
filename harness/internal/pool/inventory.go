package pool

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/report"
)

// Inventory lists every host, with what the monitors and the ranks so far have found on it.
func (p *Pool) Inventory() report.Inventory {
	var inventory report.Inventory
	listed := map[string]bool{}
	for _, task := range p.options.Tasks.All {
		if listed[task.Host] {
			continue
		}
		listed[task.Host] = true
		host := p.hosts[task.Host]
		host.Name = task.Host
		if host.Variables == nil && task.Number == 0 {
			host.Variables = protocol.LibraryVariables()
		}
		inventory.Hosts = append(inventory.Hosts, host)
	}
	return inventory
}

// addToInventory adds what a monitor or a rank has said of its host.
func (p *Pool) addToInventory(backend string, identity protocol.Identity) {
	host := p.hosts[identity.Host]
	if host.Driver == "" {
		host.Driver = identity.Driver
	}
	if host.Variables == nil {
		host.Variables = identity.Variables
	}
	if _, isRead := p.firstPorts[identity.Host]; !isRead && identity.Machine != nil {
		p.firstPorts[identity.Host] = identity.Machine.RDMA
		host.Serial = identity.Machine.Serial
		host.NICs = nicsOf(identity.Machine.RDMA)
	}
	isListed := slices.ContainsFunc(host.GPUs, func(gpu report.GPU) bool { return gpu.UUID == identity.UUID })
	if identity.UUID != "" && !isListed {
		host.GPUs = append(host.GPUs, gpuOf(identity))
	}
	if library := LibraryOf(backend, identity.Library); !slices.Contains(host.Libraries, library) {
		host.Libraries = append(host.Libraries, library)
	}
	p.hosts[identity.Host] = host
}

func gpuOf(identity protocol.Identity) report.GPU {
	gpu := report.GPU{
		Index:      int(identity.Location),
		UUID:       identity.UUID,
		Model:      identity.Name,
		Serial:     identity.Serial,
		Firmware:   identity.Firmware,
		PCIAddress: identity.PCIAddress,
	}
	if identity.Machine != nil {
		near := identity.Machine.GPUs[identity.PCIAddress]
		gpu.NUMANode, gpu.NearestNICs = near.NUMANode, near.NICs
	}
	return gpu
}

func nicsOf(reading rdma.Reading) []report.NIC {
	var nics []report.NIC
	for _, device := range reading.Devices {
		nic := report.NIC{Name: device.Name, Model: device.Kind(), GUID: device.GUID, Firmware: device.Firmware}
		for _, port := range device.Ports {
			listed := report.Port{Number: port.Number, LinkLayer: port.LinkLayer, State: port.State}
			if port.IsActive() {
				listed.Gbps = port.Gbps
			}
			nic.Ports = append(nic.Ports, listed)
		}
		nics = append(nics, nic)
	}
	return nics
}

// FirstPorts returns, for every host of the job, its RDMA ports as they were before its first rank had started.
// The reading is the zero value for a host on which nothing has started.
func (p *Pool) FirstPorts() map[string]rdma.Reading {
	readings := map[string]rdma.Reading{}
	for _, task := range p.options.Tasks.All {
		readings[task.Host] = p.firstPorts[task.Host]
	}
	return readings
}

// LibraryOf splits a backend's name for its library, such as "NCCL 2.22.3 from /usr/lib/libnccl.so.2", into the report's fields.
func LibraryOf(backend, name string) report.Library {
	version, path, _ := strings.Cut(name, " from ")
	return report.Library{Backend: backend, Version: version, Path: path}
}
