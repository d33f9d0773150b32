package dropin

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// runningProgram is a command that has started, with all the processes that it goes on to make. It implements [watchedProgram].
type runningProgram struct {
	cmd *exec.Cmd
	// mark is in the environment of every process that could call the hub.
	mark    string
	timing  timing.Program
	exited  atomic.Bool
	threads threadReader
}

func (p *runningProgram) wait() error {
	defer p.exited.Store(true)
	return p.cmd.Wait()
}

// root returns the command's own process, or 0 once that id may be another's.
func (p *runningProgram) root() int {
	if p.exited.Load() {
		return 0
	}
	return p.cmd.Process.Pid
}

func (p *runningProgram) end() {
	proc.EndFamily(p.root(), p.mark, p.timing.TermGrace, p.timing.EndPoll)
}

// say writes only to a file, since any other writer belongs to the goroutine that copies the program's output.
func (p *runningProgram) say(text string) {
	if stderr, ok := p.cmd.Stderr.(*os.File); ok {
		fmt.Fprintln(stderr, "allcheck mock:", text)
	}
}

func (p *runningProgram) cpuTime() time.Duration {
	return p.totalOf(func(a proc.Activity) time.Duration { return a.CPU })
}

// busyTime is how long the threads that the program now has have run, or wanted to. Other load on the host does not lessen it.
func (p *runningProgram) busyTime() time.Duration {
	return p.totalOf(func(a proc.Activity) time.Duration { return a.CPU + a.Queued })
}

func (p *runningProgram) totalOf(timeOf func(proc.Activity) time.Duration) time.Duration {
	var total time.Duration
	for _, pid := range proc.Family(p.root(), p.mark) {
		for _, t := range proc.Threads(pid) {
			total += timeOf(t.Activity())
		}
	}
	return total
}

// blockedThreads passes over service threads and idle launchers.
func (p *runningProgram) blockedThreads(pulse model.Pulse, heedsSignals bool) sleepCounts {
	// The clients go first, since finding the whole family takes longer. A launcher that has asked about the GPUs is one too.
	canGoOn := func(pid int) bool { return !p.threads.mayBeBlocked(pid, pulse) }
	clients := slices.DeleteFunc(slices.Clone(pulse.Processes), isIdleLauncher)
	if len(clients) == 0 || slices.ContainsFunc(clients, canGoOn) {
		return nil
	}
	family := proc.Family(p.root(), p.mark)
	others := slices.DeleteFunc(slices.Clone(family), func(pid int) bool {
		return slices.Contains(pulse.Processes, pid) || isIdleLauncher(pid)
	})
	if len(family) == 0 || slices.ContainsFunc(others, canGoOn) {
		return nil
	}

	counts := sleepCounts{}
	processes := slices.Concat(clients, others)
	hasPassedOver, mayBeSignalled := len(processes) < len(family), false
	for _, pid := range processes {
		b, isBlocked := p.threads.blocked(pid, pulse)
		if !isBlocked {
			return nil
		}
		maps.Copy(counts, b.counts)
		hasPassedOver = hasPassedOver || b.hasService
		mayBeSignalled = mayBeSignalled || b.mayBeSignalled
	}
	if mayBeSignalled && (hasPassedOver || heedsSignals) {
		return nil // a launcher passes signals on
	}
	return counts
}
