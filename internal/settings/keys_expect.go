package settings

// Expect is what the user requires of the machine.
type Expect struct {
	// GPUs is how many each host must have.
	GPUs      *int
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
