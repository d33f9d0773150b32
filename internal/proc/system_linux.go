package proc

import (
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// EndWithThisProcess has the kernel kill the command's process if this one is killed. Call it before the command starts, on the
// goroutine that starts it. The signal follows the thread that started the command, so the goroutine keeps its thread until release.
func EndWithThisProcess(cmd *exec.Cmd) (release func()) {
	runtime.LockOSThread()
	attributesOf(cmd).Pdeathsig = syscall.SIGKILL
	return runtime.UnlockOSThread
}

func socketAddress(name string) string { return "@" + name }

func peerCredentials(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Pid), int(peer.Uid), nil
}

// waitsForOthers reports whether a system call waits, with no timeout, for another thread or for a child.
// It takes the fields of /proc/PID/task/TID/syscall: the call's number, and then its arguments.
func waitsForOthers(call []string) bool {
	const futexTimeout = 4 // the place of futex's fourth argument
	if len(call) <= futexTimeout {
		return false
	}
	number, _ := strconv.Atoi(call[0])
	switch number {
	case unix.SYS_WAIT4, unix.SYS_WAITID:
		return true
	case unix.SYS_FUTEX:
		return call[futexTimeout] == "0x0"
	default:
		return false
	}
}
