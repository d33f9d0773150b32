package bridge

import (
	"os"
	"syscall"

	"github.com/allcheck/allcheck/fixtures"
)

// socketPair returns two connected sockets that no child inherits unless it is handed one.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// exitOf words a helper's end as that of a rank is.
func exitOf(state *os.ProcessState) fixtures.Exit {
	exit := fixtures.Exit{Code: state.ExitCode()}
	if exit.Code < 0 && state != nil {
		exit.Signal = state.Sys().(syscall.WaitStatus).Signal()
	}
	return exit
}
