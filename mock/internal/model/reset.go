package model

import (
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// resettable is an object that a reset of its GPU destroys.
type resettable interface {
	// resetWith reports whether a reset of the GPU ends the object's handle. If so, it has let go of what the object holds.
	resetWith(c *client, gpu ccl.Location) bool
}

// resetDevice destroys what the program has created on the GPU, other than its communicators and its buffers.
func (c *client) resetDevice(location ccl.Location, site string) {
	for _, handle := range c.handles() {
		if o, ok := c.objects[handle].(resettable); ok && o.resetWith(c, location) {
			c.release(handle, "destroyed by a reset", site)
		}
	}
}

func (s *stream) resetWith(_ *client, gpu ccl.Location) bool {
	if s.device.location != gpu {
		return false
	}
	if s.capture != nil {
		s.capture.discard()
	}
	if s.isImplicit() {
		return false
	}
	s.retire()
	return true
}

func (e *event) resetWith(_ *client, gpu ccl.Location) bool { return e.location == gpu }

func (g *graph) resetWith(_ *client, gpu ccl.Location) bool {
	if g.device.location != gpu || g.isEmbedded {
		return false
	}
	for _, capturing := range slices.Clone(g.device.client.captures.active) {
		if capturing.graph == g {
			capturing.stop()
		}
	}
	g.dispose()
	return true
}

func (e *executable) resetWith(_ *client, gpu ccl.Location) bool {
	if e.graph.device.location != gpu {
		return false
	}
	e.disposeAfterLaunches()
	return true
}
