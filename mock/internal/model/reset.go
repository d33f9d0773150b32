package model

import "github.com/allcheck/allcheck/harness/ccl"

// resetDevice destroys the events on the GPU, and the streams that the program has created there.
func (c *client) resetDevice(location ccl.Location, site string) {
	for _, handle := range c.handles() {
		isReset := false
		switch o := c.objects[handle].(type) {
		case *stream:
			isReset = o.device.location == location && !o.isImplicit()
		case *event:
			isReset = o.location == location
		}
		if isReset {
			c.release(handle, "destroyed by a reset", site)
		}
	}
}
