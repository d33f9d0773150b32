package bridge

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// info is the description as a device gives it. It adds what the helper emulates for every library.
func (d description) info() ccl.Info {
	return ccl.Info{
		Name:         d.Device,
		Hardware:     d.Device != "CPU",
		Location:     ccl.Location(d.Ordinal),
		Library:      d.Name,
		Transport:    d.Transport,
		Capabilities: d.capabilities(),
		Emulated:     append([]string{"copies", "a send to self"}, d.Emulated...),
		Notes:        d.Notes,
	}
}

// capabilities ignores any kind, dtype or op that [ccl] does not know.
func (d description) capabilities() ccl.Capabilities {
	capabilities := ccl.Capabilities{}.Add(ccl.Copy)
	for _, kind := range ccl.Kinds() {
		if slices.Contains(d.Kinds, kind.String()) {
			capabilities.Add(kind)
		}
	}
	for _, dtype := range ccl.DTypes() {
		ops, isTaken := d.DTypes[dtype.String()]
		if !isTaken {
			continue
		}
		capabilities.Add(dtype)
		for _, op := range ccl.Ops() {
			if slices.Contains(ops, op.String()) {
				capabilities.Add(ccl.Reduction{DType: dtype, Op: op})
			}
		}
	}
	if d.HostMemory || ccl.Location(d.Ordinal) == ccl.Host {
		capabilities.Add(ccl.HostMemory)
	}
	if d.Split {
		capabilities.Add(ccl.Split)
	}
	return capabilities
}
