package engine

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/harness/ccl"
	reports "github.com/allcheck/allcheck/internal/report"
)

// libraryVariables returns what this process's environment tells NCCL and RCCL.
func libraryVariables() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "NCCL_") || strings.HasPrefix(name, "RCCL_") {
			variables[name] = value
		}
	}
	return variables
}

// record adds what a survey or a rank has said of its host.
func (p *Pool) record(backend string, identity Identity) {
	if p.hosts == nil {
		p.hosts = map[string]reports.Host{}
	}
	host := p.hosts[identity.Host]
	host.Driver = cmp.Or(host.Driver, identity.Driver)
	if host.Variables == nil {
		host.Variables = identity.Variables
	}
	if identity.UUID != "" && !slices.ContainsFunc(host.GPUs, func(gpu reports.GPU) bool { return gpu.UUID == identity.UUID }) {
		host.GPUs = append(host.GPUs, reports.GPU{Index: int(identity.Location), UUID: identity.UUID, Model: identity.Name})
	}
	if library := LibraryOf(backend, identity.Library); !slices.Contains(host.Libraries, library) {
		host.Libraries = append(host.Libraries, library)
	}
	p.hosts[identity.Host] = host
}

// LibraryOf reads a [ccl.Info.Library] such as "NCCL 2.22.3 from /usr/lib/libnccl.so.2".
func LibraryOf(backend, text string) reports.Library {
	version, path, _ := strings.Cut(text, " from ")
	return reports.Library{Backend: backend, Version: version, Path: path}
}

// Inventory lists every host, with what the surveys and the ranks so far have found on it.
func (p *Pool) Inventory() (inventory reports.Inventory) {
	listed := map[string]bool{}
	for _, task := range p.tasks() {
		if host := p.hosts[task.Host]; !listed[task.Host] {
			if host.Name = task.Host; host.Variables == nil && task.Number == 0 {
				host.Variables = libraryVariables()
			}
			inventory.Hosts, listed[task.Host] = append(inventory.Hosts, host), true
		}
	}
	return inventory
}

// driverOf reads the sensors only for a report.
func driverOf(device ccl.Device, settings ccl.Settings) string {
	if health := device.Extras().Health; health != nil && settings["report-dir"] != "" && device.Info().Require(ccl.HealthReadings) == nil {
		return health().Driver.Value
	}
	return ""
}
