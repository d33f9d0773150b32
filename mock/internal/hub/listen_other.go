//go:build !linux

package hub

import (
	"net"
	"os"
	"path/filepath"
)

// listen puts the socket in a folder that only its owner can enter.
func listen() (listener *net.UnixListener, tidy func(), err error) {
	folder, err := os.MkdirTemp("", "allcheck")
	if err != nil {
		return nil, nil, err
	}
	tidy = func() { _ = os.RemoveAll(folder) }
	if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "hub")}); err != nil {
		tidy()
	}
	return listener, tidy, err
}

func caller(*net.UnixConn) (pid int, isOwner bool) { return 0, true }
