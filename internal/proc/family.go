package proc

import (
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Alive reports whether a process has a thread that has not ended. A zombie has none.
func Alive(pid int) bool {
	process, err := lookUp(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && isAlive(stat)
}

// isAlive allows for a main thread that has ended before the others, which makes the process look like a zombie.
func isAlive(stat procfs.ProcStat) bool {
	return !state(stat.State).isDead() || stat.NumThreads > 1
}

// Family lists, in order, the living processes of a program: the root, those that were started with the mark (NAME=VALUE) in their
// environment, and the descendants of both. A root of 0 is none. It misses an orphan that has cleared its environment.
func Family(root int, mark string) []int {
	return withDescendants(func(process procfs.Proc) bool {
		return process.PID == root || slices.Contains(environmentOf(process), mark)
	})
}

// withDescendants lists, in order, the living processes that are chosen, and their descendants.
func withDescendants(isChosen func(procfs.Proc) bool) []int {
	var family []int
	childrenOf := map[int][]int{}
	for _, process := range allProcesses() {
		stat, err := process.Stat()
		if err != nil || !isAlive(stat) {
			continue
		}
		if isChosen(process) {
			family = append(family, process.PID)
		} else {
			childrenOf[stat.PPID] = append(childrenOf[stat.PPID], process.PID)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, childrenOf[family[i]]...)
	}
	slices.Sort(family)
	return family
}

// environmentOf is empty for a process that has gone, or is another user's.
func environmentOf(process procfs.Proc) []string {
	entries, _ := process.Environ()
	return entries
}

// EndFamily sends SIGTERM, once, to each process of the [Family], and SIGKILL to any that is there after the grace.
// It looks again at each poll, for a process may fork. It returns when none is left or, failing that, after twice the grace.
func EndFamily(root int, mark string, grace, poll time.Duration) {
	asked := map[int]bool{}
	ask := func(pid int) {
		if !asked[pid] {
			signal(pid, syscall.SIGTERM)
			asked[pid] = true
		}
	}
	kill := func(pid int) { signal(pid, syscall.SIGKILL) }
	// Each stage has its own start, so that neither is skipped if this process is stopped for a while.
	for _, stage := range []func(int){ask, kill} {
		for start := time.Now(); time.Since(start) < grace; time.Sleep(poll) {
			family := Family(root, mark)
			if len(family) == 0 {
				return
			}
			for _, pid := range family {
				stage(pid)
			}
		}
	}
}

// killMarked kills every process that was started with an environment entry for which isMark is true.
func killMarked(isMark func(entry string) bool) {
	killAll(func() (marked []int) {
		for _, process := range allProcesses() {
			if slices.ContainsFunc(environmentOf(process), isMark) {
				marked = append(marked, process.PID)
			}
		}
		return marked
	})
}

// killAll kills the processes that list gives. One may fork between being listed and being killed, so it repeats until nothing is new.
// It spares this process, since a janitor can still be listed as the child of a marked process that is dying.
func killAll(list func() []int) {
	killed := map[int]bool{os.Getpid(): true}
	for foundNew := true; foundNew; {
		foundNew = false
		for _, pid := range list() {
			if !killed[pid] {
				signal(pid, syscall.SIGKILL)
				killed[pid] = true
				foundNew = true
			}
		}
	}
}

// signal sends a signal to a process or, for a negative pid, to a process group. It is no error that the target has just gone.
func signal(pid int, sig syscall.Signal) { _ = syscall.Kill(pid, sig) }
