package rdma

import (
	"slices"
	"strconv"
	"strings"
)

// SelectionVariable tells NCCL which ports to use, and so which of a host's are for collectives.
const SelectionVariable = "NCCL_IB_HCA"

// Select returns the reading with only the ports that NCCL would use, given the value of [SelectionVariable].
// A device that could not be read is kept if any port of it might be used.
//
// The value lists the starts of devices' names, each with an optional ":PORT". After a leading "^" they are those to
// leave out, and after "=" whole names. That is how ncclIbInitDevices reads it, in NCCL's src/transport/net_ib/init.cc.
func (r Reading) Select(value string) Reading {
	chosen := parseSelection(value)
	selected := Reading{At: r.At}
	for _, device := range r.Devices {
		device.Ports = slices.DeleteFunc(slices.Clone(device.Ports), func(port Port) bool { return !chosen.has(port) })
		mightBeUsed := chosen.has(Port{Device: device.Name, Number: 1}) || chosen.has(Port{Device: device.Name, Number: 2})
		if len(device.Ports) > 0 || device.Failure != "" && mightBeUsed {
			selected.Devices = append(selected.Devices, device)
		}
	}
	return selected
}

type selection struct {
	isInverted, isExact bool
	// entries each have a device's name or its start, and a port's number or "".
	entries [][]string
}

func parseSelection(value string) selection {
	var s selection
	value, s.isInverted = strings.CutPrefix(value, "^")
	value, s.isExact = strings.CutPrefix(value, "=")
	for entry := range strings.SplitSeq(value, ",") {
		fields := strings.Split(entry+":", ":")
		if fields[0] != "" {
			s.entries = append(s.entries, fields[:2])
		}
	}
	return s
}

func (s selection) has(port Port) bool {
	matches := func(entry []string) bool {
		name, number := entry[0], entry[1]
		isDevice := port.Device == name || !s.isExact && strings.HasPrefix(port.Device, name)
		return isDevice && (number == "" || number == strconv.Itoa(port.Number))
	}
	isListed := len(s.entries) == 0 || slices.ContainsFunc(s.entries, matches)
	return isListed != s.isInverted
}
