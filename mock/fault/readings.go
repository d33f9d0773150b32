package fault

import "github.com/allcheck/allcheck/harness/ccl"

// wrapHealth lets the fault show in the sensors, if the device has any.
func (d *device) wrapHealth(extras *ccl.Extras) {
	if read := extras.Health; read != nil {
		extras.Health = func() ccl.Health { return d.injector.Readings(read()) }
	}
}
