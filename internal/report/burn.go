package report

// BurnEntry is the kind of entry for a burn-in, which is named by its duration.
const BurnEntry EntryKind = "burn"

// Burn is what one world did under sustained load. Its size depends on neither the time nor the ranks.
type Burn struct {
	Backend string `json:"backend"`
	Ranks   int    `json:"ranks"`
	Mock    bool   `json:"mock"`
	// Seconds is how long the load lasted. It is less than PlannedSeconds if the burn was cut short, or still goes on.
	Seconds        float64 `json:"seconds"`
	PlannedSeconds float64 `json:"planned_seconds"`
	// Bytes is the size of a large call.
	Bytes int64 `json:"bytes"`
	// Results counts those that were checked, one for each call on each rank. Wrong counts those that were wrong.
	Results int64 `json:"results"`
	Wrong   int64 `json:"wrong"`
	// Series lacks any figure that could not be read.
	Series []Series `json:"series"`
	// GPUs are the worst few, the worst first.
	GPUs []BurnGPU `json:"gpus"`
}

// Series is one figure of a burn over time. A count of errors is its rise since the burn began.
type Series struct {
	Name   string  `json:"name"`
	Unit   string  `json:"unit"`
	Points []Point `json:"points"`
}

// Point sums up the readings of all GPUs, groups or hosts since the point before.
type Point struct {
	// Seconds is the time of the last of them, from the start of the burn.
	Seconds float64 `json:"seconds"`
	Least   float64 `json:"least"`
	Mean    float64 `json:"mean"`
	Most    float64 `json:"most"`
	// LeastRank and MostRank had those readings. A group or a host goes by its first rank.
	LeastRank int `json:"least_rank"`
	MostRank  int `json:"most_rank"`
}

// BurnGPU is the worst that one rank's GPU showed in a burn. A reading that it lacks is 0.
type BurnGPU struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	GPU  string `json:"gpu,omitempty"`
	// Wrong counts the wrong results that it had, whichever rank caused them.
	Wrong int64 `json:"wrong"`
	// Slowing is how many times as long as at its best an all-reduce on this rank alone took in the end.
	Slowing   float64 `json:"slowing,omitempty"`
	Throttled bool    `json:"throttled,omitempty"`
	// Celsius and Watts are the highest readings, and ClockMHz the lowest of its multiprocessors.
	Celsius      float64 `json:"celsius,omitempty"`
	Watts        float64 `json:"watts,omitempty"`
	ClockMHz     float64 `json:"clock_mhz,omitempty"`
	ECCErrors    int64   `json:"ecc_errors,omitempty"`
	NVLinkErrors int64   `json:"nvlink_errors,omitempty"`
}
