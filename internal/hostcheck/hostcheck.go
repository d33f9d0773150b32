// Package hostcheck holds each host of a job against what the user expects, or else against the other hosts, in plain Go.
//
// A check takes what the ranks have read, and returns a [Result]. Its time and memory grow no faster than the job.
package hostcheck

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
)

// Rank is what one rank has read. It fills in only what the check at hand needs.
type Rank struct {
	ID   int
	Host string
	// Index, UUID, PCIAddress and Firmware are those of its GPU.
	Index                      int
	UUID, PCIAddress, Firmware string
	// IsHardware is false for a mock GPU, and for a CPU.
	IsHardware bool
	// Release is the library's name and version, and Network is [ccl.Choices.Network].
	Release, Network string
	Health           ccl.Health
	// Place is its GPU's, and Redirects is [pci.Redirects] for that.
	Place     pci.Place
	Redirects map[string]bool
	// Machine is set by at least one rank of each host.
	Machine *Machine
}

// Machine is what all ranks of a host have in common.
type Machine struct {
	// RDMA has only the ports that NCCL would use, given Selection, which is the value of [rdma.SelectionVariable].
	RDMA      rdma.Reading
	Selection string
	// Failure says why the host could not be read.
	Failure string
	// Redirects is [pci.Redirects] for all of those devices.
	Redirects     map[string]bool
	LockableBytes uint64
	HasPeerMemory bool
}

// Host is one host, with its ranks in order.
type Host struct {
	Name string
	Machine
	Ranks []Rank
}

// HostsOf groups ranks by host, in the order of each host's first.
func HostsOf(ranks []Rank) []Host {
	var hosts []Host
	indices := map[string]int{}
	for _, rank := range ranks {
		index, isListed := indices[rank.Host]
		if !isListed {
			index = len(hosts)
			indices[rank.Host] = index
			hosts = append(hosts, Host{Name: rank.Host})
		}
		host := &hosts[index]
		host.Ranks = append(host.Ranks, rank)
		if rank.Machine != nil && host.RDMA.At.IsZero() {
			host.Machine = *rank.Machine
		}
	}
	return hosts
}

// ranksOf is the reverse of [HostsOf].
func ranksOf(hosts []Host) []Rank {
	var ranks []Rank
	for _, host := range hosts {
		ranks = append(ranks, host.Ranks...)
	}
	return ranks
}
