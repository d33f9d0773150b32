package proc

import (
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Thread is one thread of a process.
type Thread struct{ PID, ID int }

// Threads lists the threads of a process. It finds none if the process has been reaped.
func Threads(pid int) []Thread {
	fs, err := procFS()
	if err != nil {
		return nil
	}
	all, _ := fs.AllThreads(pid)
	threads := make([]Thread, len(all))
	for i, thread := range all {
		threads[i] = Thread{PID: pid, ID: thread.PID}
	}
	return threads
}

// state is a thread's state, as the letter that /proc gives.
type state string

const (
	running     state = "R"
	sleeping    state = "S"
	waitsOnDisk state = "D"
	stopped     state = "T"
	traced      state = "t"
	zombie      state = "Z"
	gone        state = "X"
	// unknown is the state of a thread that cannot be looked at, as when this process has no descriptor left.
	unknown state = ""
)

func (s state) isDead() bool { return s == zombie || s == gone }

// Stopped reports whether job control or a debugger has stopped the process.
func Stopped(pid int) bool {
	now := Thread{PID: pid, ID: pid}.state()
	return now == stopped || now == traced
}

func (t Thread) lookUp() (procfs.Proc, error) {
	fs, err := procFS()
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Thread(t.PID, t.ID)
}

// Activity is what a thread was doing at one moment.
type Activity struct {
	// Running includes waiting for a core or for the disk.
	Running bool
	// Dead means that the thread has ended. Nothing else is then set.
	Dead bool
	// OnSocket means that the thread is asleep on a Unix socket.
	OnSocket bool
	// CPU is the time that the thread has run for, or 0 if the kernel does not keep it.
	CPU time.Duration
	// Queued is, likewise, the time for which it has waited for a core.
	Queued time.Duration
}

// Activity looks at the thread now.
func (t Thread) Activity() Activity {
	now := t.state()
	entry, err := t.lookUp()
	if err != nil || now.isDead() {
		return Activity{Dead: true}
	}
	activity := Activity{Running: now == running || now == waitsOnDisk}
	if times, err := entry.Schedstat(); err == nil {
		activity.CPU = time.Duration(times.RunningNanoseconds)
		activity.Queued = time.Duration(times.WaitingNanoseconds)
	}
	if now == sleeping {
		kernelFunction, _ := entry.Wchan()
		activity.OnSocket = strings.HasPrefix(kernelFunction, "unix_")
	}
	return activity
}

// NeedsOthers reports whether the thread can go on only if another thread or a child process does:
// it waits for a lock, a barrier, a join or an exit, with no timeout. It is also true of a thread that has ended.
func (t Thread) NeedsOthers() bool {
	now := t.state()
	if now == sleeping {
		return waitsForOthers(t.fields("syscall"))
	}
	return now.isDead()
}

// Sleeps counts the times that the thread has gone to sleep, and is 0 if it has gone.
// A thread that is seen asleep twice with the same count has not run between.
func (t Thread) Sleeps() int {
	entry, err := t.lookUp()
	if err != nil {
		return 0
	}
	status, err := entry.NewStatus()
	if err != nil {
		return 0
	}
	return int(status.VoluntaryCtxtSwitches)
}
