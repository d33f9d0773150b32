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

// Only Linux has a limit to spare for a mark.
func limitMarkOf(string) uint64            { return 0 }
func setLimitMark(uint64) (restore func()) { return func() {} }
func hasLimitMark(int, uint64) bool        { return false }

// Image knows nothing of a process on this system.
type Image struct{}

// ImageOf returns the empty image.
func ImageOf(int) Image { return Image{} }

// HasFile is never known.
func (Image) HasFile(string) bool { return false }

// Starters returns none.
func (Image) Starters(Thread) []string { return nil }

// Callers returns none.
func (Image) Callers(Thread) []string { return nil }

// WaitsWithinProcess is never known.
func (Image) WaitsWithinProcess(Thread) bool { return false }
