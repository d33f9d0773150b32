package proc

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Name returns what the thread calls itself, or "" if it has gone.
func (t Thread) Name() string { return strings.Join(t.fields("comm"), " ") }

// Command returns the base name of the process's executable, and its arguments from the first on. Both are empty if it has gone.
func Command(pid int) (executable string, arguments []string) {
	process, err := lookUp(pid)
	if err != nil {
		return "", nil
	}
	path, _ := process.Executable()
	line, _ := process.CmdLine()
	if path == "" || len(line) == 0 {
		return "", nil
	}
	return filepath.Base(path), line[1:]
}

// Variable returns the value with which the process was started, or "".
func Variable(pid int, name string) string {
	process, err := lookUp(pid)
	if err != nil {
		return ""
	}
	for _, entry := range environmentOf(process) {
		if value, isNamed := strings.CutPrefix(entry, name+"="); isNamed {
			return value
		}
	}
	return ""
}

// MayCatch reports whether the process has a handler for any of the signals. It is also true if that is not known.
func MayCatch(pid int, signals ...syscall.Signal) bool {
	status := Thread{PID: pid, ID: pid}.fields("status")
	label := slices.Index(status, "SigCgt:")
	if label < 0 || label+1 == len(status) {
		return true
	}
	caught, err := strconv.ParseUint(status[label+1], 16, 64)
	return err != nil || slices.ContainsFunc(signals, func(sig syscall.Signal) bool { return caught>>(sig-1)&1 != 0 })
}
