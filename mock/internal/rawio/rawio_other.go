//go:build !linux

package rawio

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mapPopulate = 0
	canSpin     = false
)

func yield() {}

// Linger does not wait on this system.
func Linger(int, time.Duration) bool { return false }

func receive(socket int, data []byte) (n, descriptor int, err error) {
	var control [32]byte
	n, controlSize, _, _, err := unix.Recvmsg(socket, data, control[:], 0)
	if err != nil {
		return 0, NoDescriptor, err
	}
	return n, descriptorIn(control[:controlSize]), nil
}

func send(socket int, data []byte) (int, error) { return unix.Write(socket, data) }

// NewSharedFile fails on this system, so the bytes of every buffer go over the socket.
func NewSharedFile(int) (*os.File, error) { return nil, errors.ErrUnsupported }

// DropPages does nothing on this system.
func DropPages([]byte) {}
