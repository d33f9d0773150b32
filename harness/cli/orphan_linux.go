package cli

import (
	"os/exec"
	"runtime"
	"syscall"
)

// endWithThisProcess has the kernel kill the program if this process is killed. The
// signal follows the thread that starts the program, so that is held until release.
func endWithThisProcess(program *exec.Cmd) (release func()) {
	runtime.LockOSThread()
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return runtime.UnlockOSThread
}
