package dropin

import (
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/mock/internal/model"
)

// runningProgram is a command that has started, with all the processes that it goes on to make. It implements [watchedProgram].
type runningProgram struct {
	cmd *exec.Cmd
	// mark is in the environment of every process that could call the hub.
	mark   string
	timing timing.Program
	exited atomic.Bool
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

func (p *runningProgram) blockedThreads(pulse model.Pulse) sleepCounts {
	counts := sleepCounts{}
	for _, thread := range pulse.Waiting {
		counts[proc.Thread(thread)] = 0
	}
	// The clients go first, since finding the whole family takes longer.
	if !counts.addBlocked(pulse.Processes) {
		return nil
	}
	if !counts.addBlocked(proc.Family(p.root(), p.mark)) {
		return nil
	}
	return counts
}

// sleepCounts holds how often each of some threads has gone to sleep.
type sleepCounts map[proc.Thread]int

// addBlocked adds the threads of the processes that are not yet counted. It returns false if one of those can go on by itself,
// or if there are no processes.
func (counts sleepCounts) addBlocked(pids []int) bool {
	for _, pid := range pids {
		for _, thread := range proc.Threads(pid) {
			if _, isCounted := counts[thread]; isCounted {
				continue
			}
			counts[thread] = thread.Sleeps()
			if !thread.NeedsOthers() {
				return false
			}
		}
	}
	return len(pids) > 0
}
