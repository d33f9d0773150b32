package dropin

import (
	"slices"
	"strings"
	"syscall"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// A service thread is one that MPI or torch.distributed starts to tend its own sockets. It polls, but runs none of the program's code:
// it makes no call, and wakes only a thread that is inside its own library. Any other thread is the program's, whatever it does.
var (
	// mpiLibraries start the names of MPI's files, and of those of the transports below it.
	mpiLibraries = []string{
		"libmpi.", "libmpich.", "libopen-pal.", "libopen-rte.", "libpmix.", "mca_",
		"libucs.", "libucp.", "libfabric.", "libpsm2.", "libpsm_infinipath.",
	}
	// torchThreads are known by name. A wait for one of them always has a timeout.
	torchThreads = []string{"gloo_tcp_loop", "pt_tcpstore_uv"}
)

func isMPI(file string) bool {
	return slices.ContainsFunc(mpiLibraries, func(start string) bool { return strings.HasPrefix(file, start) })
}

// wakingSignals returns those by which programs wake themselves and each other. MPICH takes SIGUSR1 for itself.
func wakingSignals(image proc.Image) []syscall.Signal {
	signals := []syscall.Signal{syscall.SIGALRM, syscall.SIGUSR2, syscall.SIGIO}
	if image.HasFile("libmpich.") {
		return signals
	}
	return append(signals, syscall.SIGUSR1)
}

// sleepCounts holds how often each of some threads has gone to sleep.
// Threads are not all seen at one instant, so a proof takes two looks with equal counts, between which none has run.
type sleepCounts map[proc.Thread]int

// blockage describes a process none of whose threads can go on by itself.
type blockage struct {
	// counts leaves out the service threads.
	counts     sleepCounts
	hasService bool
	// needsOthers says that a thread waits for a child, or on a lock that another process could release.
	needsOthers bool
	// mayBeSignalled says that a thread is asleep outside the hub, and the process has a handler that might wake it.
	mayBeSignalled bool
}

// needsHub reports whether nothing but a reply of the hub's can let the process go on.
func (b blockage) needsHub() bool { return !b.needsOthers && !b.mayBeSignalled }

// threadReader tells from /proc whether processes are blocked. Its zero value is ready.
type threadReader struct {
	// programs holds threads that are known to be the program's. Should an id be used again, a proof is merely missed.
	programs map[proc.Thread]bool
}

// maxKnownThreads is how many threads a threadReader remembers before it starts afresh.
const maxKnownThreads = 4096

func isInHub(t proc.Thread, pulse model.Pulse) bool {
	return slices.Contains(pulse.Waiting, model.Thread(t)) || slices.Contains(pulse.Idle, model.Thread(t))
}

// mayBeBlocked is a quick look, which spares most calls of [threadReader.blocked].
func (r *threadReader) mayBeBlocked(pid int, pulse model.Pulse) bool {
	canGoOn := func(t proc.Thread) bool { return !isInHub(t, pulse) && !t.NeedsOthers() }
	if canGoOn(proc.Thread{PID: pid, ID: pid}) {
		return false
	}
	for t := range r.programs {
		if t.PID == pid && canGoOn(t) {
			return false
		}
	}
	return true
}

// blocked reports whether each thread of the process waits in the hub, waits for another with no timeout, or is a service thread.
func (r *threadReader) blocked(pid int, pulse model.Pulse) (blockage, bool) {
	b := blockage{counts: sleepCounts{}}
	image := proc.ImageOf(pid)
	var asleep []proc.Thread
	for _, t := range proc.Threads(pid) {
		switch {
		case isInHub(t, pulse):
			b.counts[t] = 0
		case r.isService(t, image):
			b.hasService = true
		default:
			b.counts[t] = t.Sleeps()
			if !t.NeedsOthers() {
				return blockage{}, false
			}
			asleep = append(asleep, t)
		}
	}
	for _, t := range asleep {
		if t.Activity().Dead {
			continue
		}
		if b.hasService && mayBeInMPI(t, image) {
			return blockage{}, false
		}
		b.needsOthers = b.needsOthers || !image.WaitsWithinProcess(t)
	}
	b.mayBeSignalled = len(asleep) > 0 && proc.MayCatch(pid, wakingSignals(image)...)
	return b, len(b.counts) > 0
}

func (r *threadReader) isService(t proc.Thread, image proc.Image) bool {
	if t.ID == t.PID {
		return false
	}
	if slices.Contains(torchThreads, t.Name()) {
		delete(r.programs, t) // it may have been seen before it took its name
		return true
	}
	starters := image.Starters(t)
	if len(starters) == 0 {
		return false
	}
	if !slices.ContainsFunc(starters, func(file string) bool { return !isMPI(file) }) {
		return true
	}
	if r.programs == nil || len(r.programs) == maxKnownThreads {
		r.programs = map[proc.Thread]bool{}
	}
	r.programs[t] = true
	return false
}

func mayBeInMPI(t proc.Thread, image proc.Image) bool {
	callers := image.Callers(t)
	return len(callers) == 0 || slices.ContainsFunc(callers, isMPI)
}
