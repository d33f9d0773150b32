package hostcheck

import (
	"cmp"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/pci"
)

const adviceForPCIe = "Reseat the card and its riser, and compare the slot's settings in the BIOS with those of the other hosts"

// GPULinks checks that each GPU's PCIe link has at least that generation or, if that is 0, the generation that the GPU
// at its address has on most hosts. Its slot must also allow as many lanes as there. The generations were read under load.
//
// A GPU that has stayed idle, and so lowered its generation, is judged only by the highest that it could have.
func GPULinks(hosts []Host, expected int) Result {
	var result Result
	var ranks []Rank
	generations, lanes := map[string][]int{}, map[string][]int{}
	// reached holds the generations that some GPU has, and that are its highest.
	reached := map[int]bool{}
	for _, rank := range ranksOf(hosts) {
		generation, isRead := read(&result, rank.subject(), "its PCIe generation", rank.Health.PCIeGeneration)
		if !isRead {
			continue
		}
		ranks = append(ranks, rank)
		reached[generation.Max] = reached[generation.Max] || generation.Now == generation.Max
		generations[rank.PCIAddress] = append(generations[rank.PCIAddress], atBest(generation))
		lanes[rank.PCIAddress] = append(lanes[rank.PCIAddress], rank.Health.PCIe.Value.Max)
	}
	delete(generations, "")
	delete(lanes, "")
	usualGenerations, usualLanes := usualByKey(generations, cmp.Compare), usualByKey(lanes, cmp.Compare)

	for _, rank := range ranks {
		of, generation := rank.subject(), rank.Health.PCIeGeneration.Value
		own, common := atBest(generation), usualGenerations[rank.PCIAddress]
		switch {
		case own < expected:
			result.fault(of, adviceForPCIe, "the PCIe link is of generation %d, want %d (expect.pcie-generation)", own, expected)
		case expected == 0 && own < common.value:
			result.fault(of, adviceForPCIe, "the PCIe link is of generation %d, want %d %s", own, common.value, common.among("hosts"))
		case expected == 0 && own < generation.Max && reached[generation.Max]:
			result.fault(of, adviceForPCIe, "the PCIe link is of generation %d under load, want %d, which its slot allows and other GPUs have", own, generation.Max)
		case generation.Now < cmp.Or(expected, own):
			result.gap(of, "it stayed idle, so its PCIe link was not seen above generation %d of %d", generation.Now, generation.Max)
		case expected == 0 && own < generation.Max && common.total == 0:
			const format = "the PCIe link is of generation %d of %d under load, with no other host to compare with: set expect.pcie-generation"
			result.gap(of, format, own, generation.Max)
		case own < generation.Max:
			result.oddity(of, "the PCIe link is of generation %d under load, and this GPU and slot can have %d", own, generation.Max)
		}
		if width, common := rank.Health.PCIe.Value.Max, usualLanes[rank.PCIAddress]; width > 0 && width < common.value {
			result.fault(of, adviceForPCIe, "the PCIe slot allows %d lanes, want %d %s", width, common.value, common.among("hosts"))
		}
	}
	return result
}

// atBest is the highest generation that the link can be taken to reach.
func atBest(generation ccl.Generation) int {
	if generation.IsIdle {
		return max(generation.Now, generation.Max)
	}
	return generation.Now
}

// NICLinks checks that each RDMA device with an active port has as fast a PCIe link as that kind of card has at its address on most hosts.
func NICLinks(hosts []Host) Result {
	type slot struct{ address, kind string }
	type nic struct {
		of         subject
		name       string
		slot       slot
		link, best pci.Link
	}
	var nics []nic
	links := map[slot][]pci.Link{}
	for _, host := range hosts {
		for _, device := range host.RDMA.InUse() {
			if device.Link != (pci.Link{}) {
				at := slot{address: device.Place.Address(), kind: device.Kind()}
				nics = append(nics, nic{of: host.subject(), name: device.Name, slot: at, link: device.Link, best: device.BestLink})
				links[at] = append(links[at], device.Link)
			}
		}
	}
	var result Result
	norms := usualByKey(links, func(a, b pci.Link) int { return cmp.Compare(a.Capacity(), b.Capacity()) })
	if len(norms) == 0 {
		result.lack = "no two hosts show the PCIe link of an active RDMA device at one address"
	}
	for _, n := range nics {
		if common := norms[n.slot]; n.link.Capacity() < common.value.Capacity() {
			result.fault(n.of, adviceForPCIe, "%s has a PCIe link of %s, want %s %s", n.name, n.link, common.value, common.among("hosts"))
		} else if n.link.Capacity() < n.best.Capacity() {
			result.oddity(n.of, "%s has a PCIe link of %s, and the card can have %s", n.name, n.link, n.best)
		}
	}
	return result
}
