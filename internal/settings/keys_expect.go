package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// DefaultSysfs is the default of the sysfs setting.
const DefaultSysfs = "/sys"

// Expect is what the user requires of the machine.
type Expect struct {
	// GPUs is how many each host must have.
	GPUs *int
	// NICs is how many active RDMA ports it must have, and NICRate the least rate of each, in Gb/s, or 0.
	NICs    *int
	NICRate float64
	// NVLinks is how many each GPU must have up, and PCIeGeneration what its link must reach, or 0.
	NVLinks        *int
	PCIeGeneration int
	// Network is the library's name for what it must use between hosts, or "".
	Network string

	Bandwidth []Floor
}

// Floor is the least bus bandwidth of a call.
type Floor struct {
	// Call is one of [Timed] or [Copies].
	Call string
	// Bytes is the size that the floor applies to, or 0 for the call's best size.
	Bytes int
	GBps  float64
}

func (s *Settings) expectKeys() []Key {
	return []Key{{
		Name: "expect.gpus", value: single(&s.Expect.GPUs, optional(wholeNumber(0, maxRanks))),
		Help: "GPUs that each host must have",
	}, {
		Name: "expect.nics", value: single(&s.Expect.NICs, optional(wholeNumber(0, 1024))),
		Help: "active RDMA ports that each host must have (default: as on the other hosts)",
	}, {
		Name: "expect.nic-rate", value: single(&s.Expect.NICRate, portRate),
		Help: "the least rate of each of those, in Gb/s (default: as on the other hosts)",
	}, {
		Name: "expect.nvlinks", value: single(&s.Expect.NVLinks, optional(wholeNumber(0, 1024))),
		Help: "NVLinks that each GPU must have up (default: as on the other GPUs)",
	}, {
		Name: "expect.pcie-generation", value: single(&s.Expect.PCIeGeneration, wholeNumber(1, 8)),
		Help: "the PCIe generation that each GPU must reach under load (default: as on the other hosts)",
	}, {
		Name: "expect.network", value: single(&s.Expect.Network, shortText),
		Help: "the network that NCCL must use, such as IB (default: as on the other hosts)",
	}, {
		Name: "expect.bandwidth", value: mapping(&s.Expect.Bandwidth, floor),
		Help: "least bus bandwidths in GB/s, as CALL=GBPS or CALL@SIZE=GBPS",
	}, {
		Name: "baseline", value: path(&s.Baseline),
		Help: "an earlier report.json, whose bandwidths this run must match",
	}, {
		Name: "baseline-tolerance", value: single(&s.BaselineTolerance, optional(percentage)),
		Help: "how far below the baseline a bandwidth may be (default: 15% on GPUs, 75% without)",
	}}
}

// portRate is in Gb/s, and 0 stands for no value. The unit may follow, but not as GB/s, which is eight times as much.
var portRate = syntax[float64]{
	parse: func(text string) (float64, error) {
		rate, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "Gb/s")), 64)
		if err != nil || math.IsNaN(rate) || math.IsInf(rate, 0) || rate <= 0 {
			return 0, fmt.Errorf("want a positive number of Gb/s, such as 400, not %q", text)
		}
		return rate, nil
	},
	format: func(rate float64) string {
		if rate == 0 {
			return ""
		}
		return strconv.FormatFloat(rate, 'g', -1, 64)
	},
}
