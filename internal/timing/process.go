package timing

import "time"

// Process is the timing of starting and ending processes on one host.
type Process struct {
	// Join bounds the wait for a job's ranks to join, and every write to one, where the job sets no timeout of its own.
	Join time.Duration
	// TermGrace is how long a rank has between SIGTERM and SIGKILL.
	TermGrace time.Duration
	// KillGrace is how long a killed rank may take to go. One inside a stuck GPU driver never does.
	KillGrace time.Duration
}

var process = Process{
	Join:      30 * time.Second,
	TermGrace: 500 * time.Millisecond,
	KillGrace: 10 * time.Second,
}
