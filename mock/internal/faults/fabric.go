package faults

import (
	"fmt"
	"slices"
	"time"
)

// Fabric is the mock's. Ranks fill its hosts in order, and hosts its switches and its NVLink domains.
type Fabric struct {
	GPUsPerHost int
	// Each of these is 0 if there are none.
	HostsPerSwitch, HostsPerDomain int
}

// Part is a kind of part of a [Fabric]. It is also the parameter that says which of them has a fault.
type Part string

// The parts. A rank stands for its NIC.
const (
	NIC    Part = "rank"
	Host   Part = "host"
	Rail   Part = "rail"
	Domain Part = "domain"
	Switch Part = "switch"
)

// numberOf returns the number of the rank's part of that kind, or -1 if the fabric has none.
func (f Fabric) numberOf(part Part, rank int) int {
	host := rank / f.GPUsPerHost
	switch {
	case part == NIC:
		return rank
	case part == Host:
		return host
	case part == Rail:
		return rank % f.GPUsPerHost
	case part == Domain && f.HostsPerDomain > 0:
		return host / f.HostsPerDomain
	case part == Switch && f.HostsPerSwitch > 0:
		return host / f.HostsPerSwitch
	default:
		return -1
	}
}

func (f Fabric) differ(part Part, a, b int) bool { return f.numberOf(part, a) != f.numberOf(part, b) }

// isNetwork reports whether the network lies between two ranks, and not NVLink.
func (f Fabric) isNetwork(a, b int) bool {
	return f.differ(Host, a, b) && (f.HostsPerDomain == 0 || f.differ(Domain, a, b))
}

// ofFabric are the faults that make a part of the fabric slow.
var ofFabric = []Fault{
	slowPart("slow-rail", Rail, "calls are late where they cross the network on one rail", Fabric.isNetwork),
	slowPart("slow-switch", Switch, "calls are late where they cross the network at one switch", Fabric.isNetwork),
	slowPart("slow-uplink", Switch, "calls are late where they leave one switch", func(f Fabric, a, b int) bool {
		return f.isNetwork(a, b) && f.differ(Switch, a, b)
	}),
	slowPart("slow-domain", Domain, "calls are late between the hosts of one NVLink domain", func(f Fabric, a, b int) bool {
		return f.differ(Host, a, b) && !f.differ(Domain, a, b)
	}),
	slowPart("slow-host", Host, "every rank of one host is late for every call", func(Fabric, int, int) bool { return true }),
	slowPart("slow-nic", NIC, "one rank's calls are late where they cross the network", Fabric.isNetwork),
}

// slowPart returns a fault that makes a rank of the part late, if the communicator has a member to which its route is slow.
func slowPart(name string, part Part, what string, isSlow func(f Fabric, from, to int) bool) Fault {
	strike := func(in *Injector, call Call) Effect {
		if !slices.ContainsFunc(call.Members, func(member int) bool { return isSlow(in.choice.fabric, in.rank, member) }) {
			return Effect{}
		}
		return delay(in, call)
	}
	return Fault{Name: name, What: what, Part: part, Needs: Timing, delay: 5 * time.Millisecond, isSlow: isSlow, strike: strike}
}

// In returns the mix as it strikes in that fabric. Until then, a fault of the fabric strikes no rank.
func (m Mix) In(fabric Fabric) Mix {
	placed := slices.Clone(m)
	for i := range placed {
		placed[i].fabric = fabric
	}
	return placed
}

// isInPart reports whether the rank is in the part that has the fault.
func (c Choice) isInPart(rank int) bool {
	return c.fabric.GPUsPerHost > 0 && c.fabric.numberOf(c.fault.Part, rank) == c.part
}

// FirstRank returns the lowest of so many ranks that is in the part which has the fault, or -1.
func (c Choice) FirstRank(ranks int) int {
	for rank := range ranks {
		if c.isInPart(rank) {
			return rank
		}
	}
	return -1
}

// CheckFabric refuses a fault of the fabric that would strike no call in a world of so many ranks, which is 0 if it is not yet known.
func (m Mix) CheckFabric(ranks int) error {
	for _, c := range m {
		switch {
		case c.fault.Part == "":
		case c.fabric.GPUsPerHost == 0:
			return fmt.Errorf("%s needs the mock's fabric: set mock.hosts-per-switch or mock.hosts-per-domain", c.fault.Name)
		case ranks > 0 && !c.strikesAny(ranks):
			return fmt.Errorf("%s would strike no call: with %d ranks on hosts of %d, nothing passes through %s %d in that way",
				c.fault.Name, ranks, c.fabric.GPUsPerHost, c.fault.Part, c.part)
		}
	}
	return nil
}

func (c Choice) strikesAny(ranks int) bool {
	first := c.FirstRank(ranks)
	for other := range ranks {
		if first >= 0 && c.fault.isSlow(c.fabric, first, other) {
			return true
		}
	}
	return false
}
