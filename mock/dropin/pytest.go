package dropin

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/allcheck/allcheck/internal/proc"
)

// pytestVariable holds the id of a process that was pytest, until the plug-in made it "allcheck mock -- pytest".
const pytestVariable = "_ALLCHECK_PYTEST_PID"

// standsInForPytest reports whether this is that process. Its user has typed only "pytest", and must get pytest's
// exit status if no call reaches the mock, and pytest's handling of an interrupt: a summary, or a new prompt in pdb.
func standsInForPytest() bool { return os.Getenv(pytestVariable) == strconv.Itoa(os.Getpid()) }

// separateUnlessOnTerminal gives the command a process group of its own, so that an interrupt of this process's group
// does not reach it both directly and through [leaveInterruptsTo]. On a terminal it must stay, to read and to be suspended.
func separateUnlessOnTerminal(cmd *exec.Cmd) {
	if proc.ForegroundGroup() != 0 {
		return
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
}

// leaveInterruptsTo keeps SIGINT from ending the run, and passes it on to the command, which has started.
// In a terminal's foreground the signal is taken to be Ctrl-C, which the command has had already.
func leaveInterruptsTo(cmd *exec.Cmd) (stop func()) {
	target := cmd.Process.Pid
	if cmd.SysProcAttr != nil && cmd.SysProcAttr.Setpgid {
		target = -target
	}
	interrupts := make(chan os.Signal, 1)
	signal.Ignore(os.Interrupt) // this ends every earlier Notify
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		for range interrupts {
			if proc.ForegroundGroup() != syscall.Getpgrp() {
				_ = syscall.Kill(target, syscall.SIGINT) // it may have exited
			}
		}
	}()
	return func() {
		signal.Stop(interrupts)
		close(interrupts)
	}
}
