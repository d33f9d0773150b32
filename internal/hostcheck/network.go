package hostcheck

import (
	"slices"
	"strings"
)

// socketNetwork is NCCL's name for plain TCP.
const socketNetwork = "Socket"

// Network checks that each host's library has chosen the expected network or, if that is "", the one that it has on most hosts.
// The expected name is matched in any case, and as the start of the library's: "IB" takes the plug-in "IBext_v8" too.
func Network(hosts []Host, expected string) Result {
	const advice = "Run with NCCL_DEBUG=INFO to see why, and check NCCL_NET, NCCL_IB_DISABLE, NCCL_IB_HCA, libibverbs and /dev/infiniband"
	var result Result
	if !slices.ContainsFunc(ranksOf(hosts), func(r Rank) bool { return r.Network != "" }) {
		result.lack = "the library's log does not name its network"
		return result
	}
	var networks []reading[string]
	for _, host := range hosts {
		for _, alike := range groupBy(host.Ranks, func(r Rank) string { return r.Network }) {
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
		case !strings.HasPrefix(strings.ToLower(network.value), strings.ToLower(expected)):
			result.fault(network.of, advice, "the library uses the network %s, want %s (expect.network)", network.value, expected)
		case expected == "" && network.value != common.value:
			result.fault(network.of, advice, "the library uses the network %s, want %s %s", network.value, common.value, common.among("hosts"))
		}
	}
	return result
}
