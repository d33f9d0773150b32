package timing

import "time"

// Report is the timing of writing the report folder.
type Report struct {
	// CheckpointInterval is the least time between two checkpoints of report.json, unless a failure calls for one at once.
	CheckpointInterval time.Duration
	// CheckpointRestFactor lengthens that interval to this many times what the last checkpoint took,
	// which keeps the writing of a large report to a small share of the run's time.
	CheckpointRestFactor int
	// PagesInterval is how far report.html and junit.xml may fall behind the checkpoints.
	PagesInterval time.Duration
	// LockTimeout is how long a writer waits for another process to unlock the folder, and LockPoll how often it tries.
	LockTimeout, LockPoll time.Duration
}

var report = Report{
	CheckpointInterval:   500 * time.Millisecond,
	CheckpointRestFactor: 10,
	PagesInterval:        time.Minute,
	LockTimeout:          20 * time.Second,
	LockPoll:             5 * time.Millisecond,
}
