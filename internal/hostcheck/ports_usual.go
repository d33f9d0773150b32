package hostcheck

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/internal/rdma"
)

// usualPorts is what a host of the job has, if it is like most.
//
// Names alone would not do, since the kernel numbers devices in the order in which it finds them. Nor would rates alone:
// they cannot name a port that is missing, and would take it as usual if most hosts had some port or other that is slow.
type usualPorts struct {
	// rates has that of each active port, fastest first.
	rates []float64
	// byName has the rate of each port that is active on most hosts.
	byName map[string]float64
	// onMajority has the names of those that are active on more than half of the hosts, which leaves out a tie.
	onMajority map[string]bool
	// ports has the device and the number that each name stands for, and nothing else of the port.
	ports map[string]rdma.Port
}

func usualPortsOf(hosts []Host) usualPorts {
	u := usualPorts{byName: map[string]float64{}, onMajority: map[string]bool{}, ports: map[string]rdma.Port{}}
	named := map[string][]float64{}
	var placed [][]float64
	for _, host := range hosts {
		for place, port := range fastestFirst(host.RDMA.Active()) {
			named[port.Name()] = append(named[port.Name()], port.Gbps)
			u.ports[port.Name()] = rdma.Port{Device: port.Device, Number: port.Number}
			if place == len(placed) {
				placed = append(placed, nil)
			}
			placed[place] = append(placed[place], port.Gbps)
		}
	}
	// A port is usual if half of the hosts have it.
	usualRate := func(rates []float64) float64 {
		if 2*len(rates) < len(hosts) {
			return 0
		}
		return usual(rates, cmp.Compare).value
	}

	for name, rates := range named {
		if rate := usualRate(rates); rate > 0 {
			u.byName[name] = rate
			u.onMajority[name] = 2*len(rates) > len(hosts)
		}
	}
	ofNames := slices.SortedFunc(maps.Values(u.byName), func(a, b float64) int { return cmp.Compare(b, a) })
	for place, rates := range placed {
		rate := usualRate(rates)
		if place < len(ofNames) {
			rate = max(rate, ofNames[place])
		}
		if rate > 0 {
			u.rates = append(u.rates, min(rate, slices.Max(rates))) // no host is held to more than some host has
		}
	}
	return u
}

func fastestFirst(ports []rdma.Port) []rdma.Port {
	return slices.SortedStableFunc(slices.Values(ports), func(a, b rdma.Port) int { return cmp.Compare(b.Gbps, a.Gbps) })
}

// downOn returns the host's ports that are down, and active on a majority of the hosts, if it has fewer active than is usual.
// Each device that cannot be read is taken to have one.
func (u usualPorts) downOn(host Host) []rdma.Port {
	if len(host.RDMA.Active())+len(host.RDMA.Unreadable()) >= len(u.rates) {
		return nil
	}
	return slices.DeleteFunc(host.RDMA.Ports(), func(port rdma.Port) bool { return port.IsActive() || !u.onMajority[port.Name()] })
}

// slowPort is a port, and the rate that it should have.
type slowPort struct {
	rdma.Port
	wanted float64
}

// slowAmong returns those of a host's active ports that are slower than is usual.
func (u usualPorts) slowAmong(active []rdma.Port) []slowPort {
	if u.slowByPlace(active, 0) == nil { // it has all the usual rates, whatever their names
		return nil
	}
	var slow []slowPort
	for _, port := range active {
		if wanted := u.byName[port.Name()]; port.Gbps < wanted {
			slow = append(slow, slowPort{Port: port, wanted: wanted})
		}
	}
	if slow != nil {
		return slow
	}
	return u.slowByPlace(active, max(len(u.rates)-len(active), 0)) // the ports that it lacks may be the fastest
}

// slowByPlace holds the ports, fastest first, against the usual rates after the first so many.
func (u usualPorts) slowByPlace(active []rdma.Port, skipped int) []slowPort {
	var slow []slowPort
	for place, port := range fastestFirst(active) {
		if place+skipped < len(u.rates) && port.Gbps < u.rates[place+skipped] {
			slow = append(slow, slowPort{Port: port, wanted: u.rates[place+skipped]})
		}
	}
	return slow
}

// fastAmong returns those of a host's active ports that are faster than the usual port of their name, unless only the names differ.
func (u usualPorts) fastAmong(active []rdma.Port) []rdma.Port {
	if slices.EqualFunc(fastestFirst(active), u.rates, func(port rdma.Port, rate float64) bool { return port.Gbps == rate }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(active), func(port rdma.Port) bool {
		rate, isUsual := u.byName[port.Name()]
		return !isUsual || port.Gbps <= rate
	})
}
