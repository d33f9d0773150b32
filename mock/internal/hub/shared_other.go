//go:build !linux

package hub

import (
	"errors"
	"os"
)

// Only the drop-in libraries, which need Linux, ask for shared memory.
func (*allocation) mapShared(int) (*os.File, error) { return nil, errors.ErrUnsupported }

func dropPages([]byte) {}
