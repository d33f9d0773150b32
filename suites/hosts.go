package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/settings"
)

// hostSpecs hold each host and GPU against what is expected, or else against the others.
// Most are declared only in a backend's largest world, which covers the most hosts and GPUs.
func hostSpecs(w *World, given *settings.Settings) {
	peerSpecs(w, given)
	if isLargest(w) {
		portSpecs(w, given)
		slotSpecs(w, given)
		librarySpecs(w, given)
	}
}

func peerSpecs(w *World, given *settings.Settings) {
	ofGPU := newSurvey(w, given, readGPU, Needs(ccl.HealthReadings))
	ofPeers := newSurvey(w, given, readGPU, Needs(ccl.HealthReadings), MinRanks(2))

	ofGPU.spec("every rank has the same driver", hostcheck.Driver)
	ofGPU.spec("the driver manages this GPU, and as many as on the other ranks' hosts", hostcheck.GPUCount)
	ofPeers.spec("every rank has the same model of GPU", hostcheck.Model)
	ofLinks := ofPeers
	if given.Expect.NVLinks != nil {
		ofLinks = ofGPU.expecting(ledger.NVLinks(given.Expect))
	}
	ofLinks.spec("as many NVLinks are up as on any other rank", func(hosts []hostcheck.Host) hostcheck.Result {
		return hostcheck.NVLinks(hosts, given.Expect.NVLinks)
	})
}

func portSpecs(w *World, given *settings.Settings) {
	expect := given.Expect
	count := func(hosts []hostcheck.Host) hostcheck.Result { return hostcheck.PortCount(hosts, expect.NICs) }
	rates := func(hosts []hostcheck.Host) hostcheck.Result {
		return hostcheck.PortRates(hosts, expect.NICRate, expect.NICs)
	}
	limit := func(hosts []hostcheck.Host) hostcheck.Result {
		return hostcheck.LockedMemory(hosts, needsRDMA(w, expect))
	}

	ofMachine := newSurvey(w, given, readMachine)
	ofMachine.expecting(ledger.NICs(expect)).spec("as many RDMA ports are active as expected, or as on the other hosts", count)
	ofMachine.expecting(ledger.NICRate(expect)).spec("each RDMA port has the expected rate, or that of the other hosts", rates)
	ofMachine.spec("each RDMA device has as fast a PCIe link as on the other hosts", hostcheck.NICLinks)
	ofMachine.spec("each RDMA device has the same firmware as on the other hosts", hostcheck.NICFirmware)
	ofMachine.spec("enough memory may be locked for RDMA", limit)
}

func slotSpecs(w *World, given *settings.Settings) {
	expect := given.Expect
	links := func(hosts []hostcheck.Host) hostcheck.Result { return hostcheck.GPULinks(hosts, expect.PCIeGeneration) }
	direct := func(hosts []hostcheck.Host) hostcheck.Result { return hostcheck.GPUDirect(hosts, needsRDMA(w, expect)) }

	ofGPU := newSurvey(w, given, readGPU, Needs(ccl.HealthReadings))
	ofGPU.spec("each GPU has the same VBIOS as on the other hosts", hostcheck.GPUFirmware)
	underLoad := newSurvey(w, given, readGPUUnderLoad, Needs(ccl.HealthReadings, ccl.Copy, ccl.HostMemory))
	underLoad.expecting(ledger.PCIeGeneration(expect)).spec("each GPU has the expected PCIe generation under load, or that of the other hosts", links)
	ofPlaces := newSurvey(w, given, readPlaces, Needs(ccl.HealthReadings))
	ofPlaces.spec("each GPU has the same NUMA node, and a NIC as near, as on the other hosts", hostcheck.Affinity)
	ofPlaces.spec("GPUDirect RDMA is available", direct)
	ofPlaces.spec("no bridge's ACS sends the traffic between a GPU and its NIC through the processor", hostcheck.ACS)
}

func librarySpecs(w *World, given *settings.Settings) {
	expect := given.Expect
	network := func(hosts []hostcheck.Host) hostcheck.Result { return hostcheck.Network(hosts, expect.Network) }

	ofLibrary := newSurvey(w, given, readLibrary)
	if w.Hosts() > 1 {
		ofLibrary.spec("every host has the same release of the library", hostcheck.Library)
	}
	if w.Hosts() > 1 || expect.Network != "" {
		ofLibrary.expecting(ledger.Network(expect)).spec("the library uses the expected network, or that of the other hosts", network)
	}
}

// portErrorSpec must come after all traffic. The driver has kept a reading of each host from before its first rank started.
func portErrorSpec(w *World, given *settings.Settings) {
	if !isLargest(w) {
		return
	}
	var labels Labels
	isBench := given.LabelFilter == bandwidthLabel
	if isBench && needsRDMA(w, given.Expect) {
		labels = Label(bandwidthLabel)
	}
	var requirements []Requirement
	if isBench || given.LabelFilter == "" && w.Hosts() > 1 { // the timed ranks are then alive, and others would have to start
		requirements = append(requirements, Timed())
	}
	ofMachine := newSurvey(w, given, readMachine, requirements...)
	It("no RDMA port has flapped or counted errors during the run", labels, func(ctx SpecContext) {
		hosts := ofMachine.gather(ctx)
		ofMachine.conclude(ctx, hostcheck.PortErrors(hosts, live.From(ctx).FirstPorts()))
	})
}

func isLargest(w *World) bool { return w.Size() == slices.Max(w.Sizes()) }

// needsRDMA reports whether the job spans hosts, or the user has said that its hosts are to have RDMA ports.
func needsRDMA(w *World, expect settings.Expect) bool {
	return w.Hosts() > 1 || expect.NICs != nil && *expect.NICs > 0 || expect.NICRate > 0
}
