//go:build !linux || !cgo

package cuda

import (
	"context"

	"github.com/allcheck/allcheck/harness/ccl"
)

func (p platform) absent() error {
	return unavailable("this build cannot load %s: that needs Linux, and CGO_ENABLED=1 with a C compiler when it is built", p.library)
}

func (p platform) survey(ccl.Settings) (ccl.Inventory, error) { return ccl.Inventory{}, p.absent() }

func (p platform) open(context.Context, ccl.Seat) (ccl.Device, error) { return nil, p.absent() }
