package timing

import "time"

// Hub is the timing of the mock's hub and its Go clients.
type Hub struct {
	// MismatchGrace is how long a proven mismatch waits for the remaining ranks' calls, which show who is the odd one out.
	MismatchGrace time.Duration
	// ReplyLimit bounds the writing of a reply. The client is waiting to read it, so this is never reached in practice.
	ReplyLimit time.Duration
	// TransferLimit bounds the sending of device memory to a client that has stopped reading.
	TransferLimit time.Duration
	// AcceptRetry is how often a hub that has no descriptor left looks for a client to accept.
	AcceptRetry time.Duration
	// Spin is how long either side of a loop of calls and syncs looks for the other's message before it sleeps.
	// It must be well above the time of a call that does sleep, or once one side has slept the other's spins all fail too.
	Spin time.Duration
	// ServerLinger is how long the hub keeps a processor for the next request of a client that is in a loop of calls and syncs.
	ServerLinger time.Duration

	// DefaultTimeout is how long a goroutine rank waits for the others, unless its test says otherwise.
	DefaultTimeout time.Duration
	// ClientLinger is how long a client keeps its processor for a reply. Only after that does it watch its context.
	ClientLinger time.Duration
	// Hold is the longest that a client keeps a call back, to send it with the sync that is likely to follow.
	Hold time.Duration
	// Silence is how much longer than a wait's timeout the hub may take to answer, since it also moves the data.
	Silence time.Duration

	// RestPoll is how often a seeded schedule looks at a program's threads, which give no sign when they go to sleep.
	RestPoll time.Duration
	// RestLimit bounds a seeded schedule's wait for threads that get no CPU time.
	RestLimit time.Duration
	// ComputeLimit is how long a thread may compute, or sleep, between two calls before a seeded schedule goes on without it.
	ComputeLimit time.Duration
	// OverdueLimit takes the place of ComputeLimit for a thread that has outlasted that, until its next call.
	// A thread that spins in an MPI barrier needs this much to notice the barrier's end.
	OverdueLimit time.Duration
	// Delivery is how long a seeded schedule allows for the hub to notice a request, or an exit.
	Delivery time.Duration
}

var hub = Hub{
	MismatchGrace: 200 * time.Millisecond,
	ReplyLimit:    time.Second,
	TransferLimit: 5 * time.Minute,
	AcceptRetry:   10 * time.Millisecond,
	Spin:          300 * time.Microsecond,
	ServerLinger:  200 * time.Microsecond,

	DefaultTimeout: 30 * time.Second,
	ClientLinger:   2 * time.Millisecond,
	Hold:           time.Millisecond,
	Silence:        time.Minute,

	RestPoll:     500 * time.Microsecond,
	RestLimit:    5 * time.Second,
	ComputeLimit: 50 * time.Millisecond,
	OverdueLimit: 2 * time.Millisecond,
	Delivery:     500 * time.Millisecond,
}
