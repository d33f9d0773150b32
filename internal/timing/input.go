package timing

import "time"

// Input is the timing of reading the files that a user names.
type Input struct {
	// Silence is how long a pipe or a device may give nothing, and Read how long the whole of any file may take.
	Silence, Read time.Duration
	// Poll is how often a wait for a pipe or a device looks at its context.
	Poll time.Duration
	// ParseSettings and ParseReport bound the work on what has been read.
	ParseSettings, ParseReport time.Duration
}

var input = Input{
	Silence:       10 * time.Second,
	Read:          30 * time.Second,
	Poll:          50 * time.Millisecond,
	ParseSettings: 5 * time.Second,
	ParseReport:   2 * time.Minute,
}
