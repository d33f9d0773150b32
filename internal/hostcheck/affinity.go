package hostcheck

import (
	"cmp"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/pci"
)

// Affinity checks that each GPU is on the NUMA node, and as near to an active RDMA device, as the GPU at its address is on most hosts.
// It accuses hosts, since the fault is in how they were built or set up. A tie of NUMA nodes fails, and has no suspect.
func Affinity(hosts []Host) Result {
	type gpu struct {
		host Host
		Rank
		// nic is "" if the host shows none.
		nic      string
		distance pci.Distance
	}
	var gpus []gpu
	nodes, distances := map[string][]int{}, map[string][]pci.Distance{}
	for _, host := range hosts {
		for _, rank := range placedGPUs(host) {
			g := gpu{host: host, Rank: rank}
			nodes[rank.PCIAddress] = append(nodes[rank.PCIAddress], rank.Place.NUMANode)
			if nearest := host.RDMA.Nearest(rank.Place); nearest != nil && host.unread() == "" {
				g.nic, g.distance = nearest[0].Name, rank.Place.DistanceTo(nearest[0].Place)
				distances[rank.PCIAddress] = append(distances[rank.PCIAddress], g.distance)
			}
			gpus = append(gpus, g)
		}
	}
	usualNodes := usualByKey(nodes, unordered)
	usualDistances := usualByKey(distances, func(a, b pci.Distance) int { return cmp.Compare(b, a) })

	var result Result
	switch {
	case gpus == nil:
		result.lack = "sysfs does not show where the GPUs are"
	case len(usualNodes) == 0:
		result.lack = "no two hosts have a GPU at one address"
	}
	for _, rank := range ranksOf(hosts) {
		if _, isCompared := usualNodes[rank.PCIAddress]; result.lack == "" && (!isCompared || !rank.Place.IsKnown()) {
			result.gap(rank.subject(), "its place cannot be held against that of a GPU on another host")
		}
	}
	for _, g := range gpus {
		of := g.host.subject()
		if common, isCompared := usualNodes[g.PCIAddress]; isCompared && g.Place.NUMANode != common.value {
			result.difference(of, common.isTie, "Compare the BIOS's settings for NUMA, such as NPS or sub-NUMA clustering, with those of the other hosts",
				"%s is on NUMA node %d, want %d %s", g.gpuName(), g.Place.NUMANode, common.value, common.among("hosts"))
		}
		if common, isCompared := usualDistances[g.PCIAddress]; isCompared && g.nic != "" && g.distance > common.value {
			result.fault(of, "Check that the NIC beside the GPU is present and cabled, and compare \"nvidia-smi topo -m\" with another host's",
				"the active NIC nearest to %s is %s, %s, want one %s %s", g.gpuName(), g.nic, g.distance, common.value, common.among("hosts"))
		} else if g.nic != "" && g.distance == pci.OtherNode {
			result.oddity(of, "the active NIC nearest to %s is %s, %s", g.gpuName(), g.nic, g.distance)
		}
	}
	return result
}

// placedGPUs returns a rank for each of the host's GPUs whose place is known.
func placedGPUs(host Host) []Rank {
	var ranks []Rank
	for _, sharing := range partition.By(host.Ranks, func(r Rank) string { return r.PCIAddress }) {
		if sharing[0].Place.IsKnown() {
			ranks = append(ranks, sharing[0])
		}
	}
	return ranks
}
