package procs

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// waitsForOthers takes a system call's number, and then its arguments.
func waitsForOthers(call []string) bool {
	const futexTimeout = 4
	if len(call) <= futexTimeout {
		return false
	}
	number, _ := strconv.Atoi(call[0])
	return number == unix.SYS_WAIT4 || number == unix.SYS_WAITID || number == unix.SYS_FUTEX && call[futexTimeout] == "0x0"
}
