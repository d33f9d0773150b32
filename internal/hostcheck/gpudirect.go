package hostcheck

import (
	"slices"

	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
)

// usesVerbs reports whether NCCL could reach other hosts from this one through InfiniBand or RoCE, and has not settled for sockets.
// Other devices, such as EFA, have their own plug-in and their own needs.
func (h Host) usesVerbs() bool {
	isForVerbs := func(port rdma.Port) bool { return port.LinkLayer == "InfiniBand" || port.LinkLayer == "Ethernet" }
	return h.Ranks[0].Network != socketNetwork && slices.ContainsFunc(h.RDMA.Active(), isForVerbs)
}

const noVerbs = "no host uses InfiniBand or RoCE"

// GPUDirect checks that a NIC can reach each host's GPUs, through DMA-BUF or a peer-memory module, if it can on most hosts.
// Where RDMA is needed, it also must on a host that has a GPU and a NIC on one PCIe switch, where NCCL would use that.
func GPUDirect(hosts []Host, isRDMANeeded bool) Result {
	const (
		lacking = "GPUDirect RDMA is off: nvidia_peermem is not loaded, and DMA-BUF is not available"
		advice  = "Run \"modprobe nvidia-peermem\" at each boot, or use NVIDIA's open kernel modules and leave NCCL_DMABUF_ENABLE unset"
	)
	result := Result{lack: noVerbs}
	var capable []Host
	var abilities []bool
	for _, host := range hosts {
		if host.Failure != "" {
			result.gap(host.subject(), "%s", host.Failure)
		}
		if !host.usesVerbs() {
			continue
		}
		if direct, isRead := read(&result, host.subject(), "support for GPUDirect RDMA", host.Ranks[0].Health.GPUDirect); isRead {
			result.lack = ""
			capable = append(capable, host)
			abilities = append(abilities, direct.DMABuf || host.HasPeerMemory)
		}
	}
	common := usual(abilities, trueLast)
	for i, host := range capable {
		switch pairs := pairsOnSwitches(host); {
		case abilities[i]:
		case common.value:
			result.fault(host.subject(), advice, "%s; want it on, %s", lacking, common.among("hosts"))
		case isRDMANeeded && pairs != nil:
			result.fault(host.subject(), advice, "%s; want it on for %s and %s", lacking, pairs[0].gpu.gpuName(), pairs[0].nic.Name)
		default:
			result.gap(host.subject(), "%s, and nothing says that it should be on", lacking)
		}
	}
	return result
}

// pair is a GPU and the nearest NIC, which are on one PCIe switch.
type pair struct {
	gpu Rank
	nic rdma.Device
}

func pairsOnSwitches(host Host) []pair {
	var pairs []pair
	for _, gpu := range placedGPUs(host) {
		if nearest := host.RDMA.Nearest(gpu.Place); nearest != nil && gpu.Place.DistanceTo(nearest[0].Place) == pci.SameSwitch {
			pairs = append(pairs, pair{gpu: gpu, nic: nearest[0]})
		}
	}
	return pairs
}

// ACS checks that no bridge between a GPU and its NIC redirects their traffic to the processor, unless that is so on most hosts.
// A virtual machine needs it, and so do some boards, so then it is only remarked on.
func ACS(hosts []Host) Result {
	const advice = "Turn ACS off for that bridge, in the BIOS or with setpci, as NCCL's guide to troubleshooting describes"
	type route struct {
		of subject
		pair
		// bridge is the first that redirects, or "".
		bridge string
	}
	result := Result{lack: "sysfs shows no GPU on one PCIe switch with an active NIC"}
	var routes []route
	areDirect := map[string][]bool{}
	for _, host := range hosts {
		for _, p := range pairsOnSwitches(host) {
			result.lack = ""
			bridge, isKnown := redirectingBridge(host, p)
			if !isKnown {
				result.gap(host.subject(), "only root can read the bridges' ACS settings")
				break
			}
			routes = append(routes, route{of: host.subject(), pair: p, bridge: bridge})
			areDirect[p.gpu.PCIAddress] = append(areDirect[p.gpu.PCIAddress], bridge == "")
		}
	}
	norms := usualByKey(areDirect, trueLast)
	for _, r := range routes {
		const redirects = "ACS on bridge %s sends traffic between %s and %s through the processor"
		switch common := norms[r.gpu.PCIAddress]; {
		case r.bridge == "":
		case common.value:
			result.fault(r.of, advice, redirects+"; want it direct, %s", r.bridge, r.gpu.gpuName(), r.nic.Name, common.among("hosts"))
		default:
			result.oddity(r.of, redirects+", which slows it unless the NIC uses ATS", r.bridge, r.gpu.gpuName(), r.nic.Name)
		}
	}
	return result
}

func redirectingBridge(host Host, p pair) (address string, isKnown bool) {
	for _, bridge := range p.gpu.Place.BridgesBetween(p.nic.Place) {
		ofGPU, isGPUs := p.gpu.Redirects[bridge]
		ofNIC, isNICs := host.Redirects[bridge]
		if !isGPUs && !isNICs {
			return "", false
		}
		if ofGPU || ofNIC {
			return bridge, true
		}
	}
	return "", true
}
