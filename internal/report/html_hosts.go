package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
)

// hostGroup is hosts that differ only in their names and their GPUs' UUIDs, so that an odd one stands out among a thousand.
type hostGroup struct {
	Names, Models string
	Hosts         []Host
}

// hostGroups returns the largest group first.
func hostGroups(hosts []Host) []hostGroup {
	var groups []hostGroup
	for _, alike := range groupBy(hosts, Host.configuration) {
		var names []string
		for _, host := range alike {
			names = append(names, host.Name)
		}
		groups = append(groups, hostGroup{Names: hostlist.Format(names), Models: alike[0].models(), Hosts: alike})
	}
	slices.SortStableFunc(groups, func(a, b hostGroup) int { return cmp.Compare(len(b.Hosts), len(a.Hosts)) })
	return groups
}

// configuration is the same for the hosts of one group.
func (h Host) configuration() string {
	return fmt.Sprintf("%q %q %q %q", h.Driver, h.models(), h.Libraries, h.Variables)
}

// models gives "8 × NVIDIA H100", with a part for each model of GPU that the host has.
func (h Host) models() string {
	var parts []string
	for _, alike := range groupBy(h.GPUs, func(gpu GPU) string { return gpu.Model }) {
		parts = append(parts, fmt.Sprintf("%d × %s", len(alike), alike[0].Model))
	}
	return strings.Join(parts, ", ")
}
