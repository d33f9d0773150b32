package hostcheck

import (
	"slices"

	"github.com/allcheck/allcheck/internal/rdma"
)

const adviceForSlow = "Reseat or replace the cable, and check the speed of the switch's port, with ibstat and mlxlink. " +
	"If the port is not for collectives, leave it out with " + rdma.SelectionVariable

// PortRates checks that each active RDMA port has at least that rate in Gb/s or, if that is 0, the rate that it has on most hosts.
// If a number of ports is expected too, so many must have the rate, and any others may be slower, as a management port is.
func PortRates(hosts []Host, least float64, count *int) Result {
	var result Result
	if least == 0 {
		compareRates(&result, hosts)
		return result
	}
	for _, host := range hosts {
		expectRate(&result, host, least, count)
	}
	return result
}

func expectRate(result *Result, host Host, least float64, count *int) {
	active := fastestFirst(host.RDMA.Active())
	slow := slices.DeleteFunc(slices.Clone(active), func(port rdma.Port) bool { return port.Gbps >= least })
	if count != nil && *count > 0 && len(active)-len(slow) >= *count {
		for _, port := range slow {
			result.oddity(host.subject(), "%s runs at %g Gb/s, and is taken to be none of the %d that expect.nics asks for", port, port.Gbps, *count)
		}
		return
	}
	unread := host.unread()
	if unread != "" {
		result.gap(host.subject(), "%s", unread)
	}
	switch {
	case unread != "" && count != nil: // the device that was not read may make up the number
	case unread == "" && len(active) == 0:
		absent, advice := absentPorts(host, usualPorts{}, 1)
		result.fault(host.subject(), advice, "%s: no RDMA port is active, want %g Gb/s (expect.nic-rate)", absent, least)
	default:
		for _, port := range slow {
			result.fault(host.subject(), adviceForSlow, "%s runs at %g Gb/s, want %g (expect.nic-rate)%s", port, port.Gbps, least, standingIn(host, count))
		}
	}
}

// standingIn is for a slow port that may only have been counted because a fast one is down.
func standingIn(host Host, count *int) string {
	down := slices.DeleteFunc(host.RDMA.Ports(), func(port rdma.Port) bool { return port.IsActive() || port.PhysicalState == "Disabled" })
	if count == nil || len(down) == 0 {
		return ""
	}
	return ", and " + describePorts(down)
}

func compareRates(result *Result, hosts []Host) {
	result.lack = lackOfPorts(hosts, "expect.nic-rate")
	common := usualPortsOf(wholly(hosts))
	for _, host := range hosts {
		if unread := host.unread(); unread != "" {
			result.gap(host.subject(), "%s", unread)
		}
		active := host.RDMA.Active()
		slow := common.slowAmong(active)
		for _, port := range slow {
			result.fault(host.subject(), adviceForSlow, "%s runs at %g Gb/s, want %g as on the other hosts", port.Port, port.Gbps, port.wanted)
		}
		if slow != nil {
			continue
		}
		for _, port := range common.fastAmong(active) {
			result.oddity(host.subject(), "%s runs at %g Gb/s, and on most hosts at only %g", port, port.Gbps, common.byName[port.Name()])
		}
		noteSlowSiblings(result, host)
	}
}

// noteSlowSiblings only remarks on a port that is slower than another of the same kind of card, since that may serve another network.
func noteSlowSiblings(result *Result, host Host) {
	for _, alike := range groupBy(host.RDMA.Devices, rdma.Device.Kind) {
		active := fastestFirst(rdma.Reading{Devices: alike}.Active())
		for _, port := range active {
			if fastest := active[0]; port.Gbps < fastest.Gbps && port.LinkLayer == fastest.LinkLayer {
				result.oddity(host.subject(), "%s runs at %g Gb/s, and %s of the same kind at %g: set expect.nic-rate if they should be alike",
					port, port.Gbps, fastest, fastest.Gbps)
			}
		}
	}
}
