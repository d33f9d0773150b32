package timing

import "time"

// Awake is how a process notices that it has itself been stopped or starved.
type Awake struct {
	// Look is the longest that a wait goes without reading its clock.
	Look time.Duration
	// LongestStep is the most that the time between two readings counts for. The rest of it was missed.
	LongestStep time.Duration
}

var awake = Awake{
	Look:        100 * time.Millisecond,
	LongestStep: 250 * time.Millisecond,
}
