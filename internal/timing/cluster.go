package timing

import "time"

// Cluster is the timing of the connections between the tasks of a launch.
type Cluster struct {
	// NameLookup is how long a node's name may take to resolve before Slurm's controller is asked for its address.
	NameLookup time.Duration
	// Dial bounds one attempt to connect to the first task, and Handshake what follows it.
	Dial, Handshake time.Duration
	// RetryStep is the pause after the first failed attempt. Each later pause is that much longer, up to RetryLimit.
	RetryStep, RetryLimit time.Duration
	// AcceptRetry is a task's pause when it is out of descriptors.
	AcceptRetry time.Duration
	// MinSilence is the least time that a host may send nothing. It keeps a short timeout from losing a host that is merely busy.
	MinSilence time.Duration
	// SilenceRecheck is how much longer a silent connection is read, in case data came just as its time ran out.
	SilenceRecheck time.Duration
	// MaxHeartbeat is the longest time between two heartbeats. Hosts that are lost within two of each other are all named.
	MaxHeartbeat time.Duration
	// Write bounds a write to another task, where the job sets no timeout of its own, and the opening of a tunnel.
	Write time.Duration
	// OutputInterval is how long the output of a rank that sends nothing may stay on its host.
	OutputInterval time.Duration
	// InterruptGrace is how long a task that was told to stop stays, so that the first can write its report and give the status.
	InterruptGrace time.Duration
	// FinishGrace is how long the other tasks have to take the status.
	FinishGrace time.Duration
}

var cluster = Cluster{
	NameLookup:     2 * time.Second,
	Dial:           3 * time.Second,
	Handshake:      10 * time.Second,
	RetryStep:      20 * time.Millisecond,
	RetryLimit:     500 * time.Millisecond,
	AcceptRetry:    50 * time.Millisecond,
	MinSilence:     3 * time.Second,
	SilenceRecheck: 100 * time.Millisecond,
	MaxHeartbeat:   1500 * time.Millisecond,
	Write:          30 * time.Second,
	OutputInterval: 500 * time.Millisecond,
	InterruptGrace: 15 * time.Second,
	FinishGrace:    2 * time.Second,
}
