package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
)

// procFS opens /proc on first use, which most processes never come to.
var procFS = sync.OnceValues(procfs.NewDefaultFS)

// allProcesses lists the processes that /proc shows.
func allProcesses() procfs.Procs {
	fs, err := procFS()
	if err != nil {
		return nil
	}
	all, _ := fs.AllProcs()
	return all
}

// lookUp finds a process in /proc.
func lookUp(pid int) (procfs.Proc, error) {
	fs, err := procFS()
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Proc(pid)
}

// fields splits one of the thread's files at spaces, and is empty if the thread has gone.
// It is for the files that procfs has no reader for.
func (t Thread) fields(file string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/task/%d/%s", procfs.DefaultMountPoint, t.PID, t.ID, file))
	return strings.Fields(string(text))
}

// Children lists the children of a process, those that have yet to be reaped included.
func Children(pid int) []int {
	var children []int
	for _, thread := range Threads(pid) {
		for _, field := range thread.fields("children") {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
