package hostcheck_test

import (
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostcheck"
)

// ofRanks makes a change to each rank of one host.
func ofRanks(host int, change func(*hostcheck.Rank)) func(hosts) {
	return func(h hosts) {
		for i := range h[host].Ranks {
			change(&h[host].Ranks[i])
		}
	}
}

// ofGPU makes a change to the last GPU of the last host.
func ofGPU(change func(*ccl.Health)) func(hosts) {
	return func(h hosts) { change(&h[len(h)-1].Ranks[1].Health) }
}

func TestReleases(t *testing.T) {
	driver := func(version string) func(*hostcheck.Rank) {
		return func(r *hostcheck.Rank) { r.Health.Driver.Value = version }
	}
	expectCases(t, "releases", []testCase{
		{"the older driver of two", 2, hostcheck.Driver, ofRanks(0, driver("580.9.01")), "node0"},
		{"a newer driver than most", 3, hostcheck.Driver, ofRanks(0, driver("595.1")), "node0"},
		{"no version", 1, hostcheck.Driver, ofRanks(0, driver("")), "node0"},
		{"another library", 3, hostcheck.Library, ofRanks(2, func(r *hostcheck.Rank) { r.Release = "NCCL 2.22.3" }), "node2"},
		{"a NIC's firmware", 2, hostcheck.NICFirmware, func(h hosts) { h[0].RDMA.Devices[1].Firmware = "28.40.1000" }, "node0"},
		{"another kind of NIC", 2, hostcheck.NICFirmware, onAll(func(h *hostcheck.Host) {
			h.RDMA.Devices[2].Firmware, h.RDMA.Devices[3].Firmware = "20.1", "20.1"
		}), "pass"},
		{"a mixture that all have", 2, hostcheck.NICFirmware, onAll(func(h *hostcheck.Host) { h.RDMA.Devices[1].Firmware = "28.36.1010" }), "pass"},
		{"a VBIOS", 2, hostcheck.GPUFirmware, func(h hosts) { h[1].Ranks[1].Firmware = "96.00.61.00.01" }, "rank 3"},
		{"a VBIOS on the only host", 1, hostcheck.GPUFirmware, func(h hosts) { h[0].Ranks[1].Firmware = "96.00.61.00.01" }, "not checked"},
	})
}

// lost is what a sensor of a GPU that no longer answers reads.
var lost = ccl.Reading[string]{Supported: true, Failure: "the GPU has fallen off the bus"}

func TestGPUs(t *testing.T) {
	compared := func(h hosts) hostcheck.Result { return hostcheck.NVLinks(h, nil) }
	expected := func(h hosts) hostcheck.Result { return hostcheck.NVLinks(h, new(3)) }
	linkDown := func(r *hostcheck.Rank) { r.Health.Links.Value[1].Active = false }
	noLinks := func(r *hostcheck.Rank) { r.Health.Links = ccl.Reading[[]ccl.Link]{} }
	expectCases(t, "gpus", []testCase{
		{"fewer GPUs", 2, hostcheck.GPUCount, ofRanks(0, func(r *hostcheck.Rank) { r.Health.GPUs.Value = 1 }), "node0, rank 1"},
		{"more GPUs", 3, hostcheck.GPUCount, ofRanks(0, func(r *hostcheck.Rank) { r.Health.GPUs.Value = 3 }), "pass"},
		{"another model", 2, hostcheck.Model, ofGPU(func(h *ccl.Health) { h.Model.Value = "A100" }), "rank 3"},
		{"a tie of models has no suspect", 1, hostcheck.Model, ofGPU(func(h *ccl.Health) { h.Model.Value = "A100" }), ""},
		{"a sensor that fails", 1, hostcheck.Model, ofGPU(func(h *ccl.Health) { h.Model = lost }), "rank 1"},
		{"an NVLink down", 2, compared, ofRanks(1, linkDown), "rank 2, rank 3"},
		{"an NVLink down on all, and nothing expected", 1, compared, ofRanks(0, linkDown), "pass"},
		{"an NVLink down on all", 1, expected, ofRanks(0, linkDown), "rank 0, rank 1"},
		{"no NVLink", 1, compared, ofRanks(0, noLinks), "not checked"},
		{"no NVLink, and some expected", 1, expected, ofRanks(0, noLinks), "not checked"},
	})
}

func TestPCIe(t *testing.T) {
	compared := func(h hosts) hostcheck.Result { return hostcheck.GPULinks(h, 0) }
	expected := func(h hosts) hostcheck.Result { return hostcheck.GPULinks(h, 5) }
	generation := func(g ccl.Generation) func(hosts) { return ofGPU(func(h *ccl.Health) { h.PCIeGeneration.Value = g }) }
	expectCases(t, "pcie", []testCase{
		{"slow under load", 1, compared, generation(ccl.Generation{Now: 3, Max: 5}), "rank 1"},
		{"all slow under load", 1, compared, ofRanks(0, func(r *hostcheck.Rank) { r.Health.PCIeGeneration.Value.Now = 4 }), "not checked"},
		{"a slower slot than on other hosts", 2, compared, generation(ccl.Generation{Now: 4, Max: 4}), "rank 3"},
		{"a slower slot than its neighbour's", 1, compared, generation(ccl.Generation{Now: 4, Max: 4}), "pass"},
		{"a narrower slot", 2, compared, ofGPU(func(h *ccl.Health) { h.PCIe.Value = ccl.Lanes{Now: 8, Max: 8} }), "rank 3"},
		{"idle", 2, compared, generation(ccl.Generation{Now: 1, Max: 5, IsIdle: true}), "not checked"},
		{"slower than expected", 1, expected, generation(ccl.Generation{Now: 4, Max: 5}), "rank 1"},
		{"idle, with a generation expected", 1, expected, generation(ccl.Generation{Now: 1, Max: 5, IsIdle: true}), "not checked"},
		{"idle, in a slot that is too slow", 1, expected, generation(ccl.Generation{Now: 1, Max: 4, IsIdle: true}), "rank 1"},
		{"a narrow NIC", 2, hostcheck.NICLinks, func(h hosts) { h[0].RDMA.Devices[1].Link.Lanes = 8 }, "node0"},
		{"a narrow NIC on all", 2, hostcheck.NICLinks, onAll(func(h *hostcheck.Host) { h.RDMA.Devices[1].Link.Lanes = 8 }), "pass"},
	})
}
