package pool

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/internal/protocol"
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
	isListed := slices.ContainsFunc(host.GPUs, func(gpu report.GPU) bool { return gpu.UUID == identity.UUID })
	if identity.UUID != "" && !isListed {
		host.GPUs = append(host.GPUs, report.GPU{Index: int(identity.Location), UUID: identity.UUID, Model: identity.Name})
	}
	if library := LibraryOf(backend, identity.Library); !slices.Contains(host.Libraries, library) {
		host.Libraries = append(host.Libraries, library)
	}
	p.hosts[identity.Host] = host
}

// LibraryOf splits a backend's name for its library, such as "NCCL 2.22.3 from /usr/lib/libnccl.so.2", into the report's fields.
func LibraryOf(backend, name string) report.Library {
	version, path, _ := strings.Cut(name, " from ")
	return report.Library{Backend: backend, Version: version, Path: path}
}
