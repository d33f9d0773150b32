package engine

import (
	"cmp"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
)

// limits are how long a rank may make no progress.
type limits struct {
	// Timeout is the setting of that name. InitTimeout takes its place while a library sets itself up, on that rank or on one that it waits for.
	Timeout, InitTimeout time.Duration
}

// The default init-timeout on GPUs. A first init has been seen to take 55 s on one host (NVIDIA/nccl#1646).
const (
	gpuInitTimeout        = 3 * time.Minute
	gpuInitTimeoutPerRank = 500 * time.Millisecond
)

// limitsOf returns those of a world of so many ranks.
func limitsOf(config Config, ranks int, onGPUs bool) limits {
	byDefault := config.Timeout
	if onGPUs {
		byDefault = max(byDefault, (gpuInitTimeout + time.Duration(ranks)*gpuInitTimeoutPerRank).Truncate(time.Second))
	}
	given, _ := time.ParseDuration(config.Settings["init-timeout"]) // it was checked when it was set, and none is 0
	return limits{Timeout: config.Timeout, InitTimeout: cmp.Or(given, byDefault)}
}

// A short timeout is meant for specs. Starting and stopping processes get at least these.
const (
	minJoinTimeout  = 30 * time.Second
	minStartTimeout = 5 * time.Second
)

// forProcesses returns the limits for starting and stopping a backend's processes.
func (l limits) forProcesses(backend ccl.Backend) limits {
	return limits{max(l.Timeout, minStartTimeout) + backend.StartUp, max(l.InitTimeout, minStartTimeout) + backend.StartUp}
}

func (l limits) shorter() time.Duration { return min(l.Timeout, l.InitTimeout) }
func (l limits) longer() time.Duration  { return max(l.Timeout, l.InitTimeout) }

// In the shorter limit, a busy rank sends progressShare signs of progress, and one inside a long call waitingShare signs of that.
const (
	progressShare = 50
	waitingShare  = 8
)

// seatMargin lets the driver's timeout come before the backend's, since the driver can tell who is to blame.
const seatMargin = 10 * time.Second
