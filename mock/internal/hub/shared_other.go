//go:build !linux

package hub

import (
	"errors"
	"os"
)

// Without shared memory, the bytes go over the socket.
func (*allocation) mapShared(int) (*os.File, error) { return nil, errors.ErrUnsupported }

func dropPages([]byte) {}
