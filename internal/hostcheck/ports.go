package hostcheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/rdma"
)

const (
	noPorts = "no host has an active RDMA port"

	adviceForDown    = "Check the port's cable and the switch's port, with ibstat and mlxlink"
	adviceForInit    = "The link is up, so check that a subnet manager is running and has reached the port, with sminfo"
	adviceForMissing = "Look for the device with lspci, and for its driver's errors with dmesg. In a container, check the sysfs setting and " + rdma.SelectionVariable
)

// hasActivePort is false for a host that could not be read.
func (h Host) hasActivePort() bool { return len(h.RDMA.Active()) > 0 }

// unread says what of the host could not be read, or is "".
func (h Host) unread() string {
	if devices := h.RDMA.Unreadable(); devices != nil {
		return fmt.Sprintf("%s cannot be read: %s", devices[0].Name, devices[0].Failure)
	}
	return h.Failure
}

// wholly returns the hosts of which all was read.
func wholly(hosts []Host) []Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host Host) bool { return host.unread() != "" })
}

// lackOfPorts says why ports cannot be held against those of other hosts, or is "".
func lackOfPorts(hosts []Host, setting string) string {
	switch {
	case !slices.ContainsFunc(hosts, Host.hasActivePort):
		return noPorts
	case len(hosts) == 1:
		return fmt.Sprintf("there is no other host to compare with, and %s is not set", setting)
	default:
		return ""
	}
}

// PortCount checks that each host has at least so many active RDMA ports or, if that is nil, as many as most hosts.
// A port that is down on most hosts is unused, and fails nothing. One that is down on only a few fails them even if they have
// the expected number, since a port for storage may have made that up.
func PortCount(hosts []Host, expected *int) Result {
	var result Result
	common := usualPortsOf(wholly(hosts))
	wanted, source := len(common.rates), "as on the other hosts"
	if expected != nil {
		wanted, source = *expected, "(expect.nics)"
	} else {
		result.lack = lackOfPorts(hosts, "expect.nics")
	}
	for _, host := range hosts {
		active := len(host.RDMA.Active())
		down := common.downOn(host)
		switch unread := host.unread(); {
		case unread == "" && active < wanted:
			absent, advice := absentPorts(host, common, wanted-active)
			result.fault(host.subject(), advice, "%s: %s active, want %d %s", absent, countOfPorts(active), wanted, source)
			continue
		case len(down) > 0:
			result.fault(host.subject(), adviceFor(down[0]), "%s, want ACTIVE as on the other hosts", describePorts(down))
			continue
		case unread != "" && (active < wanted || expected == nil):
			result.gap(host.subject(), "%s", unread)
		case unread != "":
			result.oddity(host.subject(), "%s", unread)
		case active > wanted && expected == nil:
			result.oddity(host.subject(), "%s active, and most hosts have %d", countOfPorts(active), wanted)
		case active > wanted:
			result.oddity(host.subject(), "%s active and expect.nics is %d, so one could go down unseen", countOfPorts(active), wanted)
		}
		for _, port := range host.RDMA.Ports() {
			if awaitsManager(port) {
				result.oddity(host.subject(), "%s has a link, but is %s", port, port.State)
			}
		}
	}
	return result
}

func countOfPorts(count int) string {
	if count == 1 {
		return "1 RDMA port is"
	}
	return fmt.Sprintf("%d RDMA ports are", count)
}

func awaitsManager(port rdma.Port) bool { return port.State == "INIT" || port.State == "ARMED" }

// absentPorts names the ports that a host, which is short of so many, most likely lacks, and says what to do about the first.
// They are those that other hosts have active. If their names do not account for it, they are its own that are not active.
func absentPorts(host Host, common usualPorts, short int) (text, advice string) {
	own := map[string]rdma.Port{}
	var inactive, absent []rdma.Port
	for _, port := range host.RDMA.Ports() {
		own[port.Name()] = port
		if !port.IsActive() {
			inactive = append(inactive, port)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(common.byName)) {
		if port, isThere := own[name]; !isThere {
			absent = append(absent, common.ports[name])
		} else if !port.IsActive() {
			absent = append(absent, port)
		}
	}
	if absent == nil || len(absent) > short {
		absent = slices.SortedStableFunc(slices.Values(inactive), func(a, b rdma.Port) int { return cmp.Compare(unlikeliness(a), unlikeliness(b)) })
	}

	switch {
	case len(own) == 0:
		return "sysfs shows no RDMA device that NCCL may use", adviceForMissing
	case len(absent) == 0:
		return "no port is down, so a device is missing", adviceForMissing
	default:
		return describePorts(absent), adviceFor(absent[0])
	}
}

// adviceFor is for a port that is not active. One with no state is missing.
func adviceFor(port rdma.Port) string {
	switch {
	case port.State == "":
		return adviceForMissing
	case awaitsManager(port):
		return adviceForInit
	default:
		return adviceForDown
	}
}

// unlikeliness orders inactive ports by how likely it is that they were meant to be active.
func unlikeliness(port rdma.Port) int {
	switch {
	case awaitsManager(port):
		return 0
	case port.PhysicalState != "Disabled":
		return 1
	default:
		return 2
	}
}

// describePorts takes a port with no state to be missing.
func describePorts(ports []rdma.Port) string {
	const most = 4
	var texts []string
	for _, port := range ports[:min(len(ports), most)] {
		if port.State == "" {
			texts = append(texts, fmt.Sprint(port, " is missing"))
		} else {
			texts = append(texts, fmt.Sprint(port, " is ", port.Status()))
		}
	}
	if len(ports) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(ports)-most))
	}
	return strings.Join(texts, ", ")
}
