package ledger

import (
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// Expectations asks for all that the user expects of each host. Floors of bandwidth are not among that.
func Expectations(expect settings.Expect) []Ask {
	var gpus []Ask
	if expect.GPUs != nil {
		gpus = []Ask{GPUs(*expect.GPUs)}
	}
	return slices.Concat(gpus, NICs(expect), NICRate(expect), NVLinks(expect), PCIeGeneration(expect), Network(expect))
}

// GPUs asks that each host have so many.
func GPUs(count int) Ask { return expectation("gpus", count, "the GPUs were not counted")[0] }

// Each of the functions that follow returns the one ask of its setting, or nil if that is not set.

const (
	leftOut = `the filters left out its spec, which is in "area:health" of the largest world`
	noNVML  = "no backend that reads NVML was tested, or " + leftOut
)

// NICs asks that each host have so many active RDMA ports.
func NICs(expect settings.Expect) []Ask {
	if expect.NICs == nil {
		return nil
	}
	return expectation("nics", *expect.NICs, leftOut)
}

// NICRate asks that each of those have that rate.
func NICRate(expect settings.Expect) []Ask {
	if expect.NICRate == 0 {
		return nil
	}
	return expectation("nic-rate", expect.NICRate, leftOut)
}

// NVLinks asks that each GPU have so many up.
func NVLinks(expect settings.Expect) []Ask {
	if expect.NVLinks == nil {
		return nil
	}
	return expectation("nvlinks", *expect.NVLinks, noNVML)
}

// PCIeGeneration asks that each GPU's link reach it.
func PCIeGeneration(expect settings.Expect) []Ask {
	if expect.PCIeGeneration == 0 {
		return nil
	}
	return expectation("pcie-generation", expect.PCIeGeneration, noNVML)
}

// Network asks that the library use it.
func Network(expect settings.Expect) []Ask {
	if expect.Network == "" {
		return nil
	}
	return expectation("network", expect.Network, "no library's log named its network, or "+leftOut)
}

func expectation(name string, value any, ifUnchecked string) []Ask {
	return []Ask{{Ask: report.Ask{Kind: report.ExpectationEntry, Name: fmt.Sprintf("%s=%v", name, value)}, IfUnchecked: ifUnchecked}}
}
