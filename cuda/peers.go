//go:build linux && cgo

package cuda

import (
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// isPeer reports whether the location is a GPU, and not the device's own.
func (d *device) isPeer(at ccl.Location) bool { return at != ccl.Host && at != d.info.Location }

// releaseIfUnused gives up the context on another GPU once the device has nothing left there.
func (d *device) releaseIfUnused(g *gpu) error {
	if g == d.own || d.uses(g) {
		return nil
	}
	return g.releaseContext()
}

// uses reports whether the device has a buffer, a stream or a communicator on the GPU.
func (d *device) uses(g *gpu) bool {
	for _, memory := range d.buffers {
		if int(memory.location) == g.ordinal {
			return true
		}
	}
	for _, s := range d.streams {
		if s.gpu == g {
			return true
		}
	}
	for _, c := range d.comms {
		if c.gpu == g {
			return true
		}
	}
	return false
}

// withCurrentGPU runs do while the location's GPU is current. For a peer's,
// it then makes the device's own current again, and lets that reach the peer's memory.
func (d *device) withCurrentGPU(at ccl.Location, do func() error) error {
	if err := d.checkThread(); err != nil {
		return err
	}
	if !d.isPeer(at) {
		return do()
	}
	peer := d.gpus[at]
	peerErr := peer.makeCurrent()
	if peerErr == nil {
		peerErr = do()
	}
	ownErr := d.own.makeCurrent()
	if err := errors.Join(peerErr, ownErr); err != nil {
		return err
	}
	return d.own.enablePeerAccess(peer)
}
