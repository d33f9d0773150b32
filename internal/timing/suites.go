package timing

import "time"

// Suites is the timing of the built-in specs.
type Suites struct {
	// FinalizeLag holds one rank back, so that the others' calls are still pending as they finalize.
	FinalizeLag time.Duration
	// DeadPeerWait is how long a receive goes on after its sender has died, before the spec cancels it.
	// Over NVLink or RDMA nothing tells a rank that its peer is gone, so the cancellation is what must work.
	DeadPeerWait time.Duration
	// LateForSmall and LateForLarge are how late one rank comes to a small call and to a large one, of each kind.
	LateForSmall, LateForLarge time.Duration
	// VeryLate is how late it comes to one more call.
	VeryLate time.Duration
	// RingStart is how long a rank that starts rings waits for the others to listen.
	RingStart time.Duration
	// PairTime is how much time in its calls is enough to judge a pair of ranks by, even if it has made few.
	PairTime time.Duration
	// Soak is how long each world goes on making random calls at level full, unless the soak setting says otherwise.
	Soak time.Duration
	// StandInTimeout is the timeout of a command line of nccl-tests that gives none. Its queued calls may take minutes to complete.
	StandInTimeout time.Duration
}

var suites = Suites{
	FinalizeLag:    50 * time.Millisecond,
	DeadPeerWait:   time.Second,
	LateForSmall:   2 * time.Millisecond,
	LateForLarge:   10 * time.Millisecond,
	VeryLate:       120 * time.Millisecond,
	RingStart:      time.Minute,
	PairTime:       60 * time.Millisecond,
	Soak:           10 * time.Second,
	StandInTimeout: 10 * time.Minute,
}
