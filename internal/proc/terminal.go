package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// ForegroundGroup returns the process group to which this process's terminal sends Ctrl-C, or 0 if it has no terminal.
func ForegroundGroup() int {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return 0
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return group
}
