package burn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/internal/rdma"
)

// hostPorts is what one host's RDMA ports have shown.
type hostPorts struct {
	// rank reads them. first is its first reading, which all later ones are held against.
	rank   int
	first  rdma.Reading
	errors counter
	// fault is the first rise that a healthy port does not have, or "".
	fault string
}

// addFirstPorts takes the readings from before the first round, in which the links get their first load.
func (b *Burn) addFirstPorts() {
	for number, rank := range b.ranks {
		if rank.Ports != nil && b.ports[rank.Host] == nil {
			b.beginHost(number, *rank.Ports)
		}
	}
}

func (b *Burn) beginHost(rank int, first rdma.Reading) {
	host := &hostPorts{rank: rank, first: first}
	if count, isCounted := errorsOf(first); isCounted {
		host.errors.read(count)
	}
	b.ports[b.ranks[rank].Host] = host
}

// addPorts records the errors of each host's RDMA ports, and notes the faults among them.
func (b *Burn) addPorts(results []Result) {
	var errors spread
	for rank, result := range results {
		name := b.ranks[rank].Host
		if result.PortsFailure != "" && b.portsFailure == "" {
			b.portsFailure = fmt.Sprintf("the RDMA ports of %s could not be read: %s", name, result.PortsFailure)
		}
		if result.Ports == nil {
			continue
		}
		if b.ports[name] == nil {
			b.beginHost(rank, *result.Ports)
		}
		host := b.ports[name]
		if host.rank != rank { // several tasks of a host may each have a rank that reads them
			continue
		}
		b.portsFailure = cmp.Or(b.portsFailure, blindSpotOf(name, *result.Ports))
		if count, isCounted := errorsOf(*result.Ports); isCounted {
			errors.add(rank, host.errors.read(count))
		}
		rises := rdma.Rises(host.first, *result.Ports)
		if i := slices.IndexFunc(rises, func(rise rdma.Rise) bool { return rise.IsFault }); i >= 0 && host.fault == "" {
			host.fault = fmt.Sprintf("%s, on %s: %s", b.when(), name, rises[i].Text)
		}
	}
	b.portErrors.add(b.elapsed, errors)
}

// blindSpotOf names a device or a port of the host whose errors would not show, or is "".
func blindSpotOf(host string, reading rdma.Reading) string {
	if unread := reading.Unreadable(); len(unread) > 0 {
		return fmt.Sprintf("on %s, %s could not be read: %s", host, unread[0].Name, unread[0].Failure)
	}
	for _, port := range reading.Active() {
		if !port.HasCounters() || port.Saturated() != nil {
			return fmt.Sprintf("on %s, %s may not show its errors, since a counter is missing or full", host, port)
		}
	}
	return ""
}

// errorsOf sums the errors of all ports. A reading with a device missing has no sum, since that would seem to fall and then to rise.
func errorsOf(reading rdma.Reading) (sum float64, isCounted bool) {
	for _, port := range reading.Ports() {
		sum += float64(port.Errors())
		isCounted = isCounted || port.HasCounters()
	}
	return sum, isCounted && reading.Unreadable() == nil
}

// faultyPorts returns the hosts that have a fault, in the order of their ranks.
func (b *Burn) faultyPorts() []*hostPorts {
	var faulty []*hostPorts
	for _, host := range b.ports {
		if host.fault != "" {
			faulty = append(faulty, host)
		}
	}
	slices.SortFunc(faulty, func(x, y *hostPorts) int { return x.rank - y.rank })
	return faulty
}
