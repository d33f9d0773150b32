// Package procs reads, from Linux's /proc, what a program's processes and threads are doing outside the mock.
// Where it cannot tell, it finds no thread, or one that is not blocked.
package procs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Thread is one thread of a process.
type Thread struct{ PID, ID int }

func numbersIn(folder string) []int {
	entries, _ := os.ReadDir(folder)
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Threads lists those of a process.
func Threads(pid int) []Thread {
	var threads []Thread
	for _, id := range numbersIn(fmt.Sprintf("/proc/%d/task", pid)) {
		threads = append(threads, Thread{pid, id})
	}
	return threads
}

func (t Thread) read(name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/%s", t.PID, t.ID, name))
	return string(data)
}

// stat returns the state, such as "R", and the parent. A thread that has gone counts as dead.
func (t Thread) stat() (state string, parent int) {
	text := t.read("stat")
	fields := strings.Fields(text[strings.LastIndex(text, ")")+1:]) // the name may hold anything
	if len(fields) < 2 {
		return "X", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return fields[0], parent
}

func isDead(state string) bool { return state == "Z" || state == "X" }

// Activity is a glimpse of a thread.
type Activity struct {
	// Running includes waiting for a core or for the disk.
	Running, Dead bool
	// OnSocket is a thread that is asleep on a Unix socket, which may be the hub's.
	OnSocket bool
	// CPU is the time that it has run for.
	CPU time.Duration
}

// Activity looks at the thread now.
func (t Thread) Activity() Activity {
	state, _ := t.stat()
	a := Activity{Running: state == "R" || state == "D", Dead: isDead(state)}
	_, _ = fmt.Sscan(t.read("schedstat"), &a.CPU)
	a.OnSocket = state == "S" && strings.HasPrefix(t.read("wchan"), "unix_")
	return a
}

// NeedsOthers reports whether the thread can go on only if another thread or a child process does:
// it waits for a lock, a barrier, a join or an exit, with no timeout. One that has ended never goes on.
func (t Thread) NeedsOthers() bool {
	state, _ := t.stat()
	return isDead(state) || state == "S" && waitsForOthers(strings.Fields(t.read("syscall")))
}

// Sleeps counts the times that the thread has gone to sleep. One that is seen asleep twice with the same count has not run between.
func (t Thread) Sleeps() (count int) {
	_, rest, _ := strings.Cut(t.read("status"), "\nvoluntary_ctxt_switches:")
	_, _ = fmt.Sscan(rest, &count)
	return count
}

// Family lists the living processes that are the root, have the entry in their environment, or descend from any of those.
func Family(root int, entry string) []int {
	children := map[int][]int{}
	var family []int
	for _, pid := range numbersIn("/proc") {
		main := Thread{pid, pid}
		state, parent := main.stat()
		if isDead(state) && len(Threads(pid)) < 2 {
			continue
		}
		if pid == root || strings.Contains("\x00"+main.read("environ"), "\x00"+entry+"\x00") {
			family = append(family, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	slices.Sort(family)
	return family
}
