//go:build linux && cgo

package cuda

import "github.com/allcheck/allcheck/harness/ccl"

// health is [ccl.Extras.Health].
func (d *device) health() ccl.Health { return d.sensors.read(d.own.uuid) }
