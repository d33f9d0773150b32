package hostcheck_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/pci"
)

func TestPlaces(t *testing.T) {
	redirect := func(h *hostcheck.Host) { h.Redirects["0000:12:01.0"] = true }
	expectCases(t, "places", []testCase{
		{"another NUMA node", 3, hostcheck.Affinity, func(h hosts) { h[1].Ranks[1].Place.NUMANode = 3 }, "node1"},
		{"a tie of NUMA nodes has no suspect", 2, hostcheck.Affinity, func(h hosts) { h[1].Ranks[1].Place.NUMANode = 3 }, ""},
		{"a NIC in another slot", 2, hostcheck.Affinity, func(h hosts) { h[0].RDMA.Devices[1].Place = onSwitch(0, 2) }, "node0"},
		{"a far NIC on all", 2, hostcheck.Affinity, onAll(func(h *hostcheck.Host) { withoutDevice(h, 1) }), "pass"},
		{"the job has other GPUs on each host", 2, hostcheck.Affinity, func(h hosts) { h[0].Ranks, h[1].Ranks = h[0].Ranks[:1], h[1].Ranks[1:] }, "not checked"},
		{"a container hides the bus", 1, hostcheck.Affinity, ofRanks(0, func(r *hostcheck.Rank) { r.Place = pci.Place{} }), "not checked"},
		{"ACS on one host", 2, hostcheck.ACS, func(h hosts) { redirect(&h[1]) }, "node1"},
		{"ACS on all", 2, hostcheck.ACS, onAll(redirect), "pass"},
		{"ACS above the switch", 2, hostcheck.ACS, func(h hosts) { h[1].Redirects["0000:00:01.0"] = true }, "pass"},
		{"not root", 2, hostcheck.ACS, onAll(func(h *hostcheck.Host) { h.Redirects = nil }), "not checked"},
	})
}

func TestGPUDirect(t *testing.T) {
	needed := func(h hosts) hostcheck.Result { return hostcheck.GPUDirect(h, true) }
	unneeded := func(h hosts) hostcheck.Result { return hostcheck.GPUDirect(h, false) }
	unloaded := func(more func(*hostcheck.Host)) func(hosts) {
		return onAll(func(h *hostcheck.Host) {
			h.HasPeerMemory = false
			more(h)
		})
	}
	expectCases(t, "gpudirect", []testCase{
		{"off on one host", 2, needed, func(h hosts) { h[0].HasPeerMemory = false }, "node0"},
		{"off on all", 2, needed, unloaded(func(*hostcheck.Host) {}), "node0, node1"},
		{"off on a host by itself", 1, unneeded, unloaded(func(*hostcheck.Host) {}), "not checked"},
		{"DMA-BUF", 2, needed, unloaded(func(h *hostcheck.Host) { h.Ranks[0].Health.GPUDirect.Value.DMABuf = true }), "pass"},
		{"GPUs that never have it", 2, needed, unloaded(func(h *hostcheck.Host) { h.Ranks[0].Health.GPUDirect.Supported = false }), "not checked"},
		{"NICs too far for it", 2, needed, unloaded(func(h *hostcheck.Host) { h.RDMA.Devices = h.RDMA.Devices[2:] }), "not checked"},
		{"sockets", 2, needed, unloaded(func(h *hostcheck.Host) { h.Ranks[0].Network = "Socket" }), "not checked"},
	})
}

func TestLockedMemory(t *testing.T) {
	needed := func(h hosts) hostcheck.Result { return hostcheck.LockedMemory(h, true) }
	unneeded := func(h hosts) hostcheck.Result { return hostcheck.LockedMemory(h, false) }
	limit := func(bytes uint64) func(hosts) { return onAll(func(h *hostcheck.Host) { h.LockableBytes = bytes }) }
	expectCases(t, "locked-memory", []testCase{
		{"limited on one host", 2, needed, func(h hosts) { h[1].LockableBytes = 512 << 20 }, "node1"},
		{"a high limit on one host", 2, needed, func(h hosts) { h[1].LockableBytes = 250 << 30 }, "pass"},
		{"the default on all", 2, needed, limit(8 << 20), "node0, node1"},
		{"a little more on all", 2, needed, limit(128 << 20), "pass"},
		{"the default on a host by itself", 1, unneeded, limit(8 << 20), "pass"},
		{"the default with no real GPU", 1, needed, func(h hosts) { h[0].LockableBytes, h[0].Ranks[0].IsHardware = 8<<20, false }, "pass"},
		{"the default with no RDMA", 1, needed, func(h hosts) { h[0].LockableBytes, h[0].RDMA.Devices = 8<<20, nil }, "not checked"},
	})
}

func TestNetwork(t *testing.T) {
	compared := func(h hosts) hostcheck.Result { return hostcheck.Network(h, "") }
	expected := func(h hosts) hostcheck.Result { return hostcheck.Network(h, "ib") }
	uses := func(network string) func(hosts) { return ofRanks(0, func(r *hostcheck.Rank) { r.Network = network }) }
	expectCases(t, "network", []testCase{
		{"sockets on one of two", 2, compared, uses("Socket"), "node0"},
		{"sockets in place of what is expected", 1, expected, uses("Socket"), "node0"},
		{"a plug-in", 1, expected, uses("IBext_v8"), "pass"},
		{"its other name", 1, expected, uses("NCCL RDMA Plugin v10"), "pass"},
		{"no log", 1, expected, uses(""), "not checked"},
		{"no log on one host", 2, expected, uses(""), "not checked"},
	})
}

func TestATieHidesNoSuspectAddsNoneAndClearsNobody(t *testing.T) {
	g := NewWithT(t)
	placed := healthy(2)
	placed[0].RDMA.Devices[1].Place = onSwitch(0, 2)
	g.Expect(hostcheck.Affinity(placed).OthersPassed()).To(BeTrue())
	placed[1].Ranks[0].Place.NUMANode = 3
	result := hostcheck.Affinity(placed)
	g.Expect(result.OthersPassed()).To(BeFalse())
	g.Expect(result.Suspects()).To(HaveExactElements(And(
		HaveField("Host", "node0"), HaveField("Evidence", HaveExactElements(HavePrefix("the active NIC nearest"), HavePrefix("Check"))))))

	models := healthy(2)
	models[0].Ranks[0].Health.Model = lost
	models[0].Ranks[1].Health.Model.Value = "A100"
	models[1].Ranks[0].Health.Model.Value = "B200"
	result = hostcheck.Model(models)
	g.Expect(result.OthersPassed()).To(BeFalse())
	g.Expect(result.Suspects()).To(HaveExactElements(HaveField("Rank", 0)))
}

func TestOthersPassOnlyBesideASuspectAndIfAllWereChecked(t *testing.T) {
	g, models := NewWithT(t), healthy(2)
	g.Expect(hostcheck.Model(models).OthersPassed()).To(BeFalse(), "with no fault")
	models[0].Ranks[0].Health.Model.Value = "A100"
	g.Expect(hostcheck.Model(models).OthersPassed()).To(BeTrue())
	models[1].Ranks[0].Health.Model.Supported = false
	g.Expect(hostcheck.Model(models).OthersPassed()).To(BeFalse(), "with a GPU that tells no model")
}
