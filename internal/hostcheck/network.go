package hostcheck

import (
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/partition"
)

// socketNetwork is NCCL's name for plain TCP.
const socketNetwork = "Socket"

// Network checks that each host's library has chosen the expected network or, if that is "", the one that it has on most hosts.
func Network(hosts []Host, expected string) Result {
	const advice = "Run with NCCL_DEBUG=INFO to see why, and check NCCL_NET, NCCL_IB_DISABLE, NCCL_IB_HCA, libibverbs and /dev/infiniband"
	var result Result
	if !slices.ContainsFunc(ranksOf(hosts), func(r Rank) bool { return r.Network != "" }) {
		result.lack = "the library's log does not name its network"
		return result
	}
	var networks []reading[string]
	for _, host := range hosts {
		for _, alike := range partition.By(host.Ranks, func(r Rank) string { return r.Network }) {
			if alike[0].Network == "" {
				result.gap(host.subject(), "the library's log does not name its network")
			} else {
				networks = append(networks, reading[string]{of: host.subject(), value: alike[0].Network})
			}
		}
	}
	common := usual(valuesOf(networks), func(a, b string) int { return trueLast(a != socketNetwork, b != socketNetwork) })
	for _, network := range networks {
		switch {
		case !isNetwork(network.value, expected):
			result.fault(network.of, advice, "the library uses the network %s, want %s (expect.network)", network.value, expected)
		case expected == "" && network.value != common.value:
			result.fault(network.of, advice, "the library uses the network %s, want %s %s", network.value, common.value, common.among("hosts"))
		}
	}
	return result
}

// isNetwork matches the expected name in any case, and as the start of the library's. So "IB" takes the plug-in of HPC-X,
// which calls itself "IBext_v8" in some builds, and "NCCL RDMA Plugin v10" in others.
func isNetwork(name, expected string) bool {
	name = strings.ToLower(name)
	expected = strings.ToLower(expected)
	return strings.HasPrefix(name, expected) || expected == "ib" && strings.HasPrefix(name, "nccl rdma plugin")
}
