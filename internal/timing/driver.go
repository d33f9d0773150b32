package timing

import "time"

// Driver is the timing of the driver, as it starts ranks and watches them.
//
// Once something has gone wrong, the driver listens on until no rank has ended for one of the three graces.
type Driver struct {
	// FailureGrace follows a rank's failure. It lets the other ranks come to failures of their own.
	FailureGrace time.Duration
	// AbortGrace follows an interrupt. It lets a backend abort, which can take NCCL a second or two,
	// and say what it was waiting for.
	AbortGrace time.Duration
	// CrashGrace takes the place of both after a crash. It is short, so that a crash is named within a second.
	CrashGrace time.Duration

	// GPUInitTimeout, with GPUInitTimeoutPerRank for each rank, is the default init-timeout on GPUs.
	// A first init has been seen to take 55 s on one host (NVIDIA/nccl#1646).
	GPUInitTimeout        time.Duration
	GPUInitTimeoutPerRank time.Duration
	// BackendMargin is how much longer a backend's own timeout is than the driver's.
	// The driver's must come first, since only the driver can tell which rank is to blame.
	BackendMargin time.Duration

	// A short timeout setting is meant for specs, so other waits have a floor.
	// MinSpawnTimeout is that of the wait for new processes to reach the driver.
	MinSpawnTimeout time.Duration
	// MinStartTimeout is that of the wait for ranks to open their devices, or to release them.
	MinStartTimeout time.Duration
	// MinJoinTimeout is that of the wait for a launcher's tasks to arrive.
	MinJoinTimeout time.Duration

	// RerunTime is how long a short body is repeated on each subgroup, in the search for a culprit.
	// SlowRerunTime is how long a body is repeated that is too slow to run often enough in that.
	RerunTime     time.Duration
	SlowRerunTime time.Duration
	// MinRerunSilence is the least time without progress that is a hang in a rerun, however quick the healthy subgroups are.
	MinRerunSilence time.Duration
	// LinkProbe is how long a host waits for another to accept a connection. It covers one lost SYN.
	LinkProbe time.Duration
	// Suspension is how long the driver must have been stopped for the timeouts in its ranks' libraries to mean nothing.
	Suspension time.Duration
	// BlockedOutput is how long a write to a pipe that nobody reads may hold up a run that has been told to stop.
	BlockedOutput time.Duration

	// A tenth of a deadline is kept for ending the ranks and writing the reports.
	// That is no less than MinReserve, unless half the deadline is, and no more than MaxReserve.
	MinReserve time.Duration
	MaxReserve time.Duration
}

var driver = Driver{
	FailureGrace:          time.Second,
	AbortGrace:            3 * time.Second,
	CrashGrace:            200 * time.Millisecond,
	GPUInitTimeout:        3 * time.Minute,
	GPUInitTimeoutPerRank: 500 * time.Millisecond,
	BackendMargin:         10 * time.Second,
	MinSpawnTimeout:       30 * time.Second,
	MinStartTimeout:       5 * time.Second,
	MinJoinTimeout:        5 * time.Second,
	RerunTime:             300 * time.Millisecond,
	SlowRerunTime:         1500 * time.Millisecond,
	MinRerunSilence:       400 * time.Millisecond,
	LinkProbe:             1500 * time.Millisecond,
	Suspension:            2 * time.Second,
	BlockedOutput:         time.Second,
	MinReserve:            2 * time.Second,
	MaxReserve:            30 * time.Second,
}
