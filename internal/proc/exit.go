package proc

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exit says how a process ended.
type Exit struct {
	// Code is the exit status, or -1 if a signal ended the process.
	Code int
	// Signal is the signal that ended the process, or 0.
	Signal syscall.Signal
	// OutOfMemory means that the kernel killed it for lack of memory. [ExitOf] cannot tell.
	OutOfMemory bool `json:",omitempty"`
}

// ExitOf reads the state of a process that has been waited for. A nil state gives code -1 and no signal.
func ExitOf(state *os.ProcessState) Exit {
	if state == nil {
		return Exit{Code: -1}
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}

// String completes a sentence about the process: "exited with status 3", or "was killed by SIGSEGV".
func (e Exit) String() string {
	if e.Code >= 0 {
		return fmt.Sprintf("exited with status %d", e.Code)
	}
	name := unix.SignalName(e.Signal)
	if name == "" {
		name = fmt.Sprintf("signal %d", int(e.Signal))
	}
	return "was killed by " + name
}

// ShellStatus is the status that a shell would give: the code, or 128 plus the signal's number.
func (e Exit) ShellStatus() int {
	const bySignal = 128
	if e.Signal != 0 {
		return bySignal + int(e.Signal)
	}
	return e.Code
}
