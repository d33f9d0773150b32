package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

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

// path is that of one of the thread's files.
func (t Thread) path(file string) string {
	return fmt.Sprintf("%s/%d/task/%d/%s", procfs.DefaultMountPoint, t.PID, t.ID, file)
}

// fields splits one of the thread's files at spaces, and is empty if the thread has gone.
// It is for the files that procfs has no reader for.
func (t Thread) fields(file string) []string {
	text, _ := os.ReadFile(t.path(file))
	return strings.Fields(string(text))
}

// state reads only the start of the thread's stat file: "ID (NAME) STATE". The mock's
// hub asks this of every thread twice a millisecond, and procfs would scan 42 fields for it.
func (t Thread) state() state {
	file, err := syscall.Open(t.path("stat"), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESRCH) {
		return gone
	}
	if err != nil {
		return unknown
	}
	defer syscall.Close(file)
	var start [128]byte
	n, err := syscall.Read(file, start[:])
	if err != nil {
		return gone
	}
	// The name may hold anything, and all that follows it is letters and numbers.
	at := bytes.LastIndexByte(start[:n], ')') + len(") ")
	if at < len(") ") || at >= n {
		return gone
	}
	return state(start[at : at+1])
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
