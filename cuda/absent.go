//go:build !linux || !cgo

package cuda

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

// absent is the answer to everything, in a build that cannot load libraries.
func (b binding) absent() error {
	return unavailable("this build cannot load %s: that needs Linux, and CGO_ENABLED=1 with a C compiler when it is built", b.library)
}

func (b binding) survey(ccl.Settings) (ccl.Inventory, error) { return ccl.Inventory{}, b.absent() }

func (b binding) open(context.Context, ccl.Seat) (ccl.Device, error) { return nil, b.absent() }
