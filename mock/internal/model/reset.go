package model

import "github.com/allcheck/allcheck/harness/ccl"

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
	return s.device.location == gpu && !s.isImplicit()
}

func (e *event) resetWith(_ *client, gpu ccl.Location) bool { return e.location == gpu }
