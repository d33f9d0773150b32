package timing

import "time"

// Bridge is the timing of a backend's Python helper.
type Bridge struct {
	// StartUp is how much longer than any other request the first may take.
	// It allows for many ranks importing a framework at once, from a slow disk.
	StartUp time.Duration
	// ExitGrace is how long a helper may take to exit once its socket has closed.
	ExitGrace time.Duration
	// LibraryTimeout is what a library is given for its own timeouts. Those run on while the job
	// is suspended, so they are put out of reach, and the rank keeps the time. It fits in 32 bits of milliseconds.
	LibraryTimeout time.Duration
	// TransferPoll is how often a helper asks NIXL whether a transfer has ended.
	TransferPoll time.Duration
	// MarkerSweep is how often a helper removes the file that an OpenMP runtime would leave in /dev/shm.
	MarkerSweep time.Duration
}

var bridge = Bridge{
	StartUp:        2 * time.Minute,
	ExitGrace:      2 * time.Second,
	LibraryTimeout: 14 * 24 * time.Hour,
	TransferPoll:   100 * time.Microsecond,
	MarkerSweep:    20 * time.Millisecond,
}
