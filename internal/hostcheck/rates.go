package hostcheck

import (
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/rdma"
)

const adviceForSlow = "Reseat or replace the cable, and check the speed of the switch's port, with ibstat and mlxlink. " +
	"If the port is not for collectives, leave it out with " + rdma.SelectionVariable

// PortRates checks that each active RDMA port has at least that rate in Gb/s or, if that is 0, the rate that it has on most hosts.
// If a number of ports is expected too, so many must have the rate, and any others may be slower, as a management port is.
// But a port that has the rate on the other hosts is none of those.
func PortRates(hosts []Host, least float64, count *int) Result {
	var result Result
	if least == 0 {
		compareRates(&result, hosts)
		return result
	}
	common := usualPortsOf(wholly(hosts))
	for _, host := range hosts {
		expectRate(&result, host, least, count, common)
	}
	return result
}

func expectRate(result *Result, host Host, least float64, count *int, common usualPorts) {
	active := fastestFirst(host.RDMA.Active())
	slow := slices.DeleteFunc(slices.Clone(active), func(port rdma.Port) bool { return port.Gbps >= least })
	if count != nil && *count > 0 && len(active)-len(slow) >= *count {
		unusual := common.slowAmong(active)
		for _, port := range slow {
			if slices.ContainsFunc(unusual, func(p slowPort) bool { return p.Name() == port.Name() && p.wanted >= least }) {
				result.fault(host.subject(), adviceForSlow, "%s runs at %g Gb/s, want %g (expect.nic-rate), which it has on the other hosts", port, port.Gbps, least)
			} else {
				result.oddity(host.subject(), "%s runs at %g Gb/s, and is taken to be none of the %d that expect.nics asks for", port, port.Gbps, *count)
			}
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
		var aside string
		if count != nil {
			slow, aside = likelyCulprits(host, slow, least)
		}
		for _, port := range slow {
			result.fault(host.subject(), adviceForSlow, "%s runs at %g Gb/s, want %g (expect.nic-rate)%s", port, port.Gbps, least, aside)
		}
	}
}

// likelyCulprits spares management ports, where it can tell them: it returns the slow ports on a kind of card that has the rate elsewhere on the host.
// If there are none it returns all, with an aside that names any port which is down, since a slow one may have been counted in its place.
func likelyCulprits(host Host, slow []rdma.Port, least float64) (culprits []rdma.Port, aside string) {
	isFast := func(port rdma.Port) bool { return port.Gbps >= least }
	for _, alike := range partition.By(host.RDMA.Devices, rdma.Device.Kind) {
		if active := (rdma.Reading{Devices: alike}).Active(); slices.ContainsFunc(active, isFast) {
			culprits = append(culprits, slices.DeleteFunc(active, isFast)...)
		}
	}
	if len(culprits) > 0 {
		return culprits, ""
	}
	down := slices.DeleteFunc(host.RDMA.Ports(), func(port rdma.Port) bool { return port.IsActive() || port.PhysicalState == "Disabled" })
	if len(down) == 0 {
		return slow, ""
	}
	return slow, ", and " + describePorts(down)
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
	for _, alike := range partition.By(host.RDMA.Devices, rdma.Device.Kind) {
		active := fastestFirst(rdma.Reading{Devices: alike}.Active())
		for _, port := range active {
			if fastest := active[0]; port.Gbps < fastest.Gbps && port.LinkLayer == fastest.LinkLayer {
				result.oddity(host.subject(), "%s runs at %g Gb/s, and %s of the same kind at %g: set expect.nic-rate if they should be alike",
					port, port.Gbps, fastest, fastest.Gbps)
			}
		}
	}
}
