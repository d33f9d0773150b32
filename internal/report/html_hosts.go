package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/hostlist"
	"github.com/allcheck/allcheck/internal/partition"
)

// hostGroup is hosts that differ only in their names and their serial numbers, so that an odd one stands out among a thousand.
type hostGroup struct {
	Names, Models string
	// NICs has a line for each kind of RDMA port.
	NICs  []string
	Hosts []Host
}

// hostGroups returns the largest group first.
func hostGroups(hosts []Host) []hostGroup {
	var groups []hostGroup
	for _, alike := range partition.By(hosts, Host.configuration) {
		var names []string
		for _, host := range alike {
			names = append(names, host.Name)
		}
		groups = append(groups, hostGroup{Names: hostlist.Format(names), Models: alike[0].models(), NICs: alike[0].ports(), Hosts: alike})
	}
	slices.SortStableFunc(groups, func(a, b hostGroup) int { return cmp.Compare(len(b.Hosts), len(a.Hosts)) })
	return groups
}

// configuration is the same for the hosts of one group.
func (h Host) configuration() string {
	return fmt.Sprintf("%q %q %q %q %q", h.Driver, h.models(), h.ports(), h.Libraries, h.Variables)
}

// models gives "8 × NVIDIA H100 (VBIOS 96.00.74.00.01)", with a part for each model and firmware that the host has.
func (h Host) models() string {
	var kinds []string
	for _, gpu := range h.GPUs {
		if gpu.Firmware == "" {
			kinds = append(kinds, gpu.Model)
		} else {
			kinds = append(kinds, fmt.Sprintf("%s (VBIOS %s)", gpu.Model, gpu.Firmware))
		}
	}
	return strings.Join(counted(kinds), ", ")
}

// ports gives lines such as "8 × MT4129, firmware 28.39.1002, InfiniBand at 400 Gb/s".
func (h Host) ports() []string {
	var kinds []string
	for _, nic := range h.NICs {
		card := cmp.Or(nic.Model, "RDMA device")
		if nic.Firmware != "" {
			card += ", firmware " + nic.Firmware
		}
		if nic.Ports == nil {
			kinds = append(kinds, card+", not read")
		}
		for _, port := range nic.Ports {
			if port.Gbps > 0 {
				kinds = append(kinds, fmt.Sprintf("%s, %s at %g Gb/s", card, port.LinkLayer, port.Gbps))
			} else {
				kinds = append(kinds, fmt.Sprintf("%s, %s", card, port.State))
			}
		}
	}
	slices.Sort(kinds)
	return counted(kinds)
}

// counted gives each kind once, as in "8 × kind".
func counted(kinds []string) []string {
	var parts []string
	for _, alike := range partition.By(kinds, func(kind string) string { return kind }) {
		parts = append(parts, fmt.Sprintf("%d × %s", len(alike), alike[0]))
	}
	return parts
}
