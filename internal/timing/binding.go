package timing

import "time"

// Binding is the timing of the binding to NCCL, RCCL and NVML.
type Binding struct {
	// Polling is how a rank waits for the library or the GPU.
	Polling Polling
	// TimedPolling takes its place among calls that are being timed. Those are measured by events,
	// so a wait for them may overshoot, while its polls would take a processor from the library.
	TimedPolling Polling
	// ExactPolling is for a wait whose end is read from the host's clock, as nccl-tests does. It overshoots by a few parts in a thousand at most.
	ExactPolling Polling
	// AbortGrace is how long a failure waits for the aborts of its communicators before it is reported without them.
	AbortGrace time.Duration
	// LogRelayInterval is how far the log that the user asked NCCL for may lag behind while a call is under way.
	LogRelayInterval time.Duration
	// PythonTimeout keeps a slow interpreter, asked where PyTorch's wheel is, from holding up the verdict that there is no library.
	// PythonOutputGrace is how long its output is still read once it has ended, in case a child of its own holds the pipe.
	PythonTimeout, PythonOutputGrace time.Duration
	// ClockChange is how long a GPU's hardware slowdown must last to count. A GPU also reports one while it changes its clocks.
	ClockChange time.Duration
}

// Polling is how a wait polls. It spins at first, and then sleeps for a share of its length, so that it overshoots by no more than that.
type Polling struct {
	// Spin is how long it polls with no sleep.
	Spin time.Duration
	// SleepDivisor is the time waited so far divided by the length of the next sleep.
	SleepDivisor int
	// MaxSleep bounds each sleep.
	MaxSleep time.Duration
	// Yields offers the processor to other threads between the polls that have no sleep.
	Yields bool
}

// SleepAfter returns how long a wait that has lasted so long sleeps before its next poll.
func (p Polling) SleepAfter(waited time.Duration) time.Duration {
	if waited <= p.Spin {
		return 0
	}
	return min(waited/time.Duration(p.SleepDivisor), p.MaxSleep)
}

var binding = Binding{
	Polling:           Polling{Spin: 50 * time.Microsecond, SleepDivisor: 4, MaxSleep: time.Millisecond},
	TimedPolling:      Polling{SleepDivisor: 1, MaxSleep: 20 * time.Millisecond},
	ExactPolling:      Polling{Spin: 50 * time.Millisecond, SleepDivisor: 1000, MaxSleep: time.Millisecond, Yields: true},
	AbortGrace:        2 * time.Second,
	LogRelayInterval:  100 * time.Millisecond,
	PythonTimeout:     1500 * time.Millisecond,
	PythonOutputGrace: time.Millisecond,
	ClockChange:       100 * time.Millisecond,
}
