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

func isOwner(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	owner := false
	err = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		owner = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return err == nil && owner
}
