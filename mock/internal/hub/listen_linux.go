package hub

import (
	"crypto/rand"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// listen uses an abstract socket, which has no file to leave behind, and so no permissions either.
func listen() (listener *net.UnixListener, tidy func(), err error) {
	listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: "@allcheck-mock-" + rand.Text()})
	return listener, func() {}, err
}

// caller returns the process at the other end, and whether it is this user's.
func caller(conn *net.UnixConn) (pid int, isOwner bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, false
	}
	err = raw.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid, isOwner = int(peer.Pid), int(peer.Uid) == os.Geteuid()
		}
	})
	return pid, err == nil && isOwner
}
