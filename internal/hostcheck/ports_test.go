package hostcheck_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/rdma"
)

func spoil(host hostcheck.Host, device int) {
	host.RDMA.Devices[device] = rdma.Device{Name: host.RDMA.Devices[device].Name, Failure: "read rate: invalid argument"}
}

func TestPortCount(t *testing.T) {
	compared := func(h hosts) hostcheck.Result { return hostcheck.PortCount(h, nil) }
	expected := func(h hosts) hostcheck.Result { return hostcheck.PortCount(h, new(3)) }
	two := func(h hosts) hostcheck.Result { return hostcheck.PortCount(h, new(2)) }
	expectCases(t, "port-count", []testCase{
		{"one of two hosts has a port down", 2, compared, func(h hosts) { unplug(port(h[0], 1)) }, "node0"},
		{"most hosts have some port down", 3, compared, func(h hosts) { unplug(port(h[1], 0)); unplug(port(h[2], 1)) }, "node1, node2"},
		{"a device is missing", 3, compared, func(h hosts) { withoutDevice(&h[2], 0) }, "node2"},
		{"a host shows no device", 2, compared, func(h hosts) { h[1].RDMA.Devices = nil }, "node1"},
		{"no subnet manager", 3, compared, func(h hosts) { port(h[1], 0).State = "INIT" }, "node1"},
		{"other names", 2, compared, func(h hosts) { rename(h[1], "ib0", "ib1", "ib2", "ib3") }, "pass"},
		{"other names, and a port down", 3, compared, func(h hosts) { rename(h[1], "ib0", "ib1", "ib2", "ib3"); unplug(port(h[1], 1)) }, "node1"},
		{"one host has a port more", 3, compared, func(h hosts) { port(h[0], 3).State = "ACTIVE" }, "pass"},
		{"a device cannot be read", 3, compared, func(h hosts) { spoil(h[1], 0) }, "not checked"},
		{"one host, and nothing expected", 1, compared, func(h hosts) { port(h[0], 0).State = "INIT" }, "not checked"},
		{"no RDMA at all", 2, compared, onAll(func(h *hostcheck.Host) { h.RDMA.Devices = nil }), "not checked"},
		{"fewer than expected on one host", 1, expected, func(h hosts) { unplug(port(h[0], 1)) }, "node0"},
		{"fewer than expected on all", 3, expected, onAll(func(h *hostcheck.Host) { unplug(port(*h, 1)) }), "node0, node1, node2"},
		{"a storage port in place of one that is down", 3, two, func(h hosts) { unplug(port(h[1], 0)) }, "node1"},
		{"as many as expected, and a card fewer than the others", 3, two, func(h hosts) { withoutDevice(&h[1], 2) }, "pass"},
		{"as many as expected, and a port fewer than the only other", 2, two, func(h hosts) { unplug(port(h[1], 2)) }, "pass"},
		{"a port down beside a device that cannot be read", 3, compared, func(h hosts) { spoil(h[1], 0); unplug(port(h[1], 1)) }, "node1"},
		{"more than expected", 1, expected, func(h hosts) { port(h[0], 3).State = "ACTIVE" }, "pass"},
		{"enough beside a device that cannot be read", 1, expected, func(h hosts) { spoil(h[0], 3) }, "pass"},
		{"too few beside a device that cannot be read", 1, expected, func(h hosts) { spoil(h[0], 0) }, "not checked"},
	})
}

func TestPortRates(t *testing.T) {
	compared := func(h hosts) hostcheck.Result { return hostcheck.PortRates(h, 0, nil) }
	each := func(h hosts) hostcheck.Result { return hostcheck.PortRates(h, 100, nil) }
	two := func(h hosts) hostcheck.Result { return hostcheck.PortRates(h, 400, new(2)) }
	expectCases(t, "port-rates", []testCase{
		{"half the rate on one of two hosts", 2, compared, func(h hosts) { port(h[0], 1).Gbps = 200 }, "node0"},
		{"most hosts have some slow port", 3, compared, func(h hosts) { port(h[1], 0).Gbps = 200; port(h[2], 1).Gbps = 200 }, "node1, node2"},
		{"devices in another order", 3, compared, func(h hosts) { rename(h[1], "mlx5_2", "mlx5_1", "mlx5_0") }, "pass"},
		{"other names, and a slow port", 2, compared, func(h hosts) { rename(h[1], "ib0", "ib1", "ib2"); port(h[1], 1).Gbps = 200 }, "node1"},
		{"a port that is down has no rate", 3, compared, func(h hosts) { unplug(port(h[1], 0)) }, "pass"},
		{"one host has a faster port", 3, compared, func(h hosts) { port(h[0], 2).Gbps = 200 }, "pass"},
		{"one host, and nothing expected", 1, compared, func(h hosts) { port(h[0], 1).Gbps = 200 }, "not checked"},
		{"slower than expected", 1, each, func(h hosts) { port(h[0], 2).Gbps = 50 }, "node0"},
		{"slower than the others, and as expected", 3, each, func(h hosts) { port(h[0], 1).Gbps = 200 }, "pass"},
		{"no active port", 1, each, func(h hosts) { h[0].RDMA.Devices = h[0].RDMA.Devices[3:] }, "node0"},
		{"a device cannot be read", 1, each, func(h hosts) { spoil(h[0], 0) }, "not checked"},
		{"a management port beside those expected", 1, two, func(hosts) {}, "pass"},
		{"a storage port in place of one that is slow", 3, two, func(h hosts) {
			onAll(func(h *hostcheck.Host) { port(*h, 2).Gbps = 400 })(h)
			port(h[1], 0).Gbps = 200
		}, "node1"},
		{"one of those expected is slow", 1, two, func(h hosts) { port(h[0], 0).Gbps = 200 }, "node0"},
		{"a management port in place of one that is down", 1, two, func(h hosts) { unplug(port(h[0], 0)) }, "node0"},
	})
}

func TestPortErrors(t *testing.T) {
	since := func(change func(hosts)) check {
		return func(h hosts) hostcheck.Result {
			before, first := healthy(len(h)), map[string]rdma.Reading{}
			change(before)
			for _, host := range before {
				first[host.Name] = host.RDMA
			}
			return hostcheck.PortErrors(h, first)
		}
	}
	counts := func(host, device int, counter string, count uint64) func(hosts) {
		return func(h hosts) { port(h[host], device).Counters[counter] = count }
	}
	unchanged := func(hosts) {}
	sinceHealthy := since(unchanged)
	expectCases(t, "port-errors", []testCase{
		{"a flap", 2, sinceHealthy, counts(1, 0, "link_downed", 3), "node1"},
		{"many bit errors", 1, sinceHealthy, counts(0, 1, "symbol_error", 1900), "node0"},
		{"a few bit errors", 1, sinceHealthy, counts(0, 1, "symbol_error", 903), "pass"},
		{"an unused port flaps", 1, sinceHealthy, counts(0, 3, "link_downed", 9), "pass"},
		{"a port goes down", 1, sinceHealthy, func(h hosts) { unplug(port(h[0], 0)) }, "node0"},
		{"a port slows", 1, sinceHealthy, func(h hosts) { port(h[0], 0).Gbps = 200 }, "node0"},
		{"a device disappears", 1, sinceHealthy, func(h hosts) { withoutDevice(&h[0], 1) }, "node0"},
		{"a port that NCCL leaves out", 1, sinceHealthy, func(h hosts) { h[0].Selection = "^mlx5_2"; withoutDevice(&h[0], 2) }, "pass"},
		{"a device can no longer be read", 1, sinceHealthy, func(h hosts) { spoil(h[0], 0) }, "not checked"},
		{"a port comes up", 1, sinceHealthy, func(h hosts) { port(h[0], 3).State = "ACTIVE" }, "not checked"},
		{"no counters", 1, since(func(h hosts) { port(h[0], 0).Counters = nil }), unchanged, "not checked"},
		{"a counter at its ceiling", 1, since(counts(0, 0, "link_downed", 255)), counts(0, 0, "link_downed", 255), "not checked"},
	})
}

func TestEveryBadHostOfALargeJobIsNamedInAShortMessage(t *testing.T) {
	g, job := NewWithT(t), healthy(2048)
	for i := range 1000 {
		port(job[i], 0).Gbps = 399 - float64(i)/8
	}
	result := hostcheck.PortRates(job, 0, nil)
	g.Expect(result.Suspects()).To(HaveLen(1000))
	g.Expect(result.Suspects()[8].Evidence).To(HaveExactElements("mlx5_0 port 1 runs at 398 Gb/s, want 400 as on the other hosts", HavePrefix("Reseat")))
	g.Expect(result.Summary()).To(HavePrefix("failed on 1000 hosts: node[0-999]; first node0: mlx5_0 port 1"))
	g.Expect(strings.Count(result.Err().Error(), "\n")).To(BeNumerically("<", 40))
}
