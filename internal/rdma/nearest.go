package rdma

import (
	"cmp"
	"slices"

	"github.com/allcheck/allcheck/internal/pci"
)

// Nearest returns the devices with an active port that are nearest to a place on the bus, such as a GPU's, in the order of their names.
// There are several if they are equally near, and none if sysfs does not show where the place or any of them is.
func (r Reading) Nearest(place pci.Place) []Device {
	candidates := slices.DeleteFunc(r.InUse(), func(device Device) bool { return !device.Place.IsKnown() })
	if !place.IsKnown() || len(candidates) == 0 {
		return nil
	}
	compare := func(a, b Device) int {
		return cmp.Or(
			cmp.Compare(place.DistanceTo(a.Place), place.DistanceTo(b.Place)),
			cmp.Compare(place.SharedBridges(b.Place), place.SharedBridges(a.Place)))
	}
	nearest := slices.MinFunc(candidates, compare)
	return slices.DeleteFunc(candidates, func(device Device) bool { return compare(device, nearest) != 0 })
}
