package report

// Group is the bandwidth within one part of the fabric, which was timed beside the others of its kind.
type Group struct {
	Backend string `json:"backend"`
	// Ranks is the size of the world that the group is a part of.
	Ranks int `json:"ranks"`
	// Kind is "host", "rail", "domain" or "switch", and Name tells the group from others of its kind.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Hosts is a Slurm host list.
	Hosts string `json:"hosts"`
	// BusBW is that of an all-reduce, in 1e9 bytes a second.
	BusBW float64 `json:"busbw_gbps"`
	Mock  bool    `json:"mock"`
}
