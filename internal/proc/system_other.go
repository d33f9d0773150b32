//go:build !linux

package proc

import (
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// EndWithThisProcess does nothing: only Linux can signal a child when its parent dies.
func EndWithThisProcess(*exec.Cmd) (release func()) { return func() {} }

func socketAddress(name string) string { return filepath.Join(os.TempDir(), name) }

func peerCredentials(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return 0, int(peer.Uid), nil
}

func waitsForOthers([]string) bool { return false }
