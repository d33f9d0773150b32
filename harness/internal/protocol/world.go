package protocol

import (
	"os"
	"strings"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/machine"
	"github.com/allcheck/allcheck/internal/ranklist"
	"github.com/allcheck/allcheck/internal/settings"
)

// World is a backend, a number of ranks, and their environment. Bodies whose worlds are equal can share processes.
type World struct {
	Backend string
	Size    int
	// Hosts is how many the ranks are spread over.
	Hosts int
	// OnGPUs is true for a backend that may use GPUs. Only one such world lives at a time.
	OnGPUs bool
	// Env holds entries that are added to the ranks' environment. They are a line each, so that worlds can be compared.
	Env string
	// Timed is [ccl.Seat.Timed].
	Timed bool
}

// Plain returns the world as the plan has it, without what a body has asked of its ranks.
func (w World) Plain() World {
	w.Env = ""
	w.Timed = false
	return w
}

// String gives "mock with 4 ranks".
func (w World) String() string { return w.Backend + " with " + ranklist.Count(w.Size) }

// Config is what the driver has resolved. Every rank is told it, and reads no settings of its own.
type Config struct {
	Settings *settings.Settings
	// Seed is that of the run, whether the settings give it or Ginkgo chose it.
	Seed int64
	// Sizes are those of the run's worlds of one backend, in rising order. They are set only where that backend's specs are declared.
	Sizes []int
}

// Limits are how long a rank may make no progress.
type Limits struct {
	// Timeout is the setting of that name.
	Timeout time.Duration
	// InitTimeout takes its place while the library sets itself up, on that rank or on one that it waits for.
	InitTimeout time.Duration
}

// Shorter returns the shorter limit.
func (l Limits) Shorter() time.Duration { return min(l.Timeout, l.InitTimeout) }

// Longer returns the longer limit.
func (l Limits) Longer() time.Duration { return max(l.Timeout, l.InitTimeout) }

// ProgressInterval is the least time between two of a busy rank's signs of progress.
func (l Limits) ProgressInterval() time.Duration { return l.Shorter() / 50 }

// WaitingInterval is how often a rank that is inside a long call sends a [Waiting].
func (l Limits) WaitingInterval() time.Duration { return l.Shorter() / 8 }

// Identity says what a rank runs on.
type Identity struct {
	Host string
	// Driver is the version of the GPU's driver, if a report needs it and the device can tell.
	Driver string
	// Variables are the [LibraryVariables] of the rank's process.
	Variables map[string]string
	// Machine is sent by a monitor, and by the first of the ranks that see the same GPUs.
	Machine *machine.Reading `json:",omitempty"`
	ccl.Info
}

// LibraryVariables returns what this process's environment tells NCCL and RCCL.
func LibraryVariables() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "NCCL_") || strings.HasPrefix(name, "RCCL_") {
			variables[name] = value
		}
	}
	return variables
}

// BackendNamed returns the backend that goes by a name, or whose family does.
// It panics if there is none, since the driver has checked the names before it plans a world.
func BackendNamed(backends []ccl.Backend, name string) ccl.Backend {
	for _, backend := range backends {
		if settings.Names(backend.Name, name) {
			return backend
		}
	}
	panic("no backend is named " + name)
}
