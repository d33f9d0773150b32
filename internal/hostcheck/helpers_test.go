package hostcheck_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/hostcheck"
	"github.com/allcheck/allcheck/internal/pci"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/test/golden"
)

type (
	hosts = []hostcheck.Host
	check = func(hosts) hostcheck.Result
)

func has[T any](value T) ccl.Reading[T] { return ccl.Reading[T]{Value: value, Supported: true} }

// onSwitch is the place at one port of the PCIe switch of a NUMA node.
func onSwitch(node, port int) pci.Place {
	path := fmt.Sprintf("pci0000:%[1]d0 0000:%[1]d0:01.0 0000:%[1]d1:00.0 0000:%[1]d2:0%[2]d.0 0000:%[1]d%[3]d:00.0", node, port, port+3)
	return pci.Place{Path: strings.Fields(path), NUMANode: node}
}

func nic(number int, gbps float64, board string) rdma.Device {
	name := fmt.Sprint("mlx5_", number)
	port := rdma.Port{
		Device: name, Number: 1, LinkLayer: "InfiniBand", State: "ACTIVE", PhysicalState: "LinkUp", Gbps: gbps,
		Counters: map[string]uint64{"link_downed": 2, "symbol_error": 900},
	}
	link := pci.Link{GTps: 32, Lanes: 16}
	return rdma.Device{Name: name, Board: board, Firmware: "28.39.1002", Link: link, BestLink: link, Ports: []rdma.Port{port}}
}

// healthy returns hosts that each have two GPUs with a NIC of 400 Gb/s each, a management port of 100 Gb/s, and a port that is unused.
func healthy(count int) hosts {
	var ranks []hostcheck.Rank
	for number := range count {
		devices := []rdma.Device{nic(0, 400, "CX7"), nic(1, 400, "CX7"), nic(2, 100, "CX6"), nic(3, 10, "CX6")}
		devices[0].Place, devices[1].Place = onSwitch(0, 1), onSwitch(1, 1)
		devices[3].Ports[0].State, devices[3].Ports[0].PhysicalState = "DOWN", "Disabled"
		machine := &hostcheck.Machine{
			RDMA:          rdma.Reading{At: time.Unix(1, 0), Devices: devices},
			Redirects:     map[string]bool{"0000:02:01.0": false, "0000:12:01.0": false},
			LockableBytes: math.MaxUint64,
			HasPeerMemory: true,
		}
		for index := range 2 {
			rank := healthyRank(index)
			rank.ID, rank.Host, rank.UUID = len(ranks), fmt.Sprint("node", number), fmt.Sprint("GPU-", len(ranks))
			rank.Machine, machine = machine, nil
			ranks = append(ranks, rank)
		}
	}
	return hostcheck.HostsOf(ranks)
}

func healthyRank(index int) hostcheck.Rank {
	place := onSwitch(index, 0)
	return hostcheck.Rank{
		Index: index, PCIAddress: place.Address(), Place: place, Redirects: map[string]bool{place.Path[3]: false},
		IsHardware: true, Firmware: "96.00.74.00.01", Release: "NCCL 2.27.3", Network: "IB",
		Health: ccl.Health{
			Driver: has("580.65.06"), GPUs: has(2), Model: has("H100"), GPUDirect: has(ccl.GPUDirect{}),
			PCIe: has(ccl.Lanes{Now: 16, Max: 16}), PCIeGeneration: has(ccl.Generation{Now: 5, Max: 5}),
			Links: has([]ccl.Link{{Active: true}, {Active: true}, {}, {Active: true}}),
		},
	}
}

func port(host hostcheck.Host, device int) *rdma.Port { return &host.RDMA.Devices[device].Ports[0] }

func unplug(p *rdma.Port) { p.State, p.PhysicalState, p.Gbps = "DOWN", "Polling", 10 }

// rename gives a host's devices other names, in their order.
func rename(host hostcheck.Host, names ...string) {
	for device, name := range names {
		host.RDMA.Devices[device].Name, port(host, device).Device = name, name
	}
}

// onAll makes a change to every host.
func onAll(change func(*hostcheck.Host)) func(hosts) {
	return func(all hosts) {
		for i := range all {
			change(&all[i])
		}
	}
}

// testCase changes a job of so many healthy hosts, on which the check must find nothing wrong.
type testCase struct {
	name   string
	hosts  int
	check  check
	change func(hosts)
	// want is "pass", "not checked", or the suspects, as in "node1, rank 5".
	want string
}

func outcomeOf(result hostcheck.Result) string {
	if result.Err() != nil {
		var names []string
		for _, suspect := range result.Suspects() {
			name, _, _ := strings.Cut(strings.TrimPrefix(suspect.String(), "host "), " (")
			names = append(names, name)
		}
		return strings.Join(names, ", ")
	}
	if reason, _ := result.NotChecked(); reason != "" {
		return "not checked"
	}
	return "pass"
}

// expectCases also holds all that the checks say against one golden file.
func expectCases(t *testing.T, file string, cases []testCase) {
	t.Helper()
	var texts []string
	for _, tc := range cases {
		g, job := NewWithT(t), healthy(tc.hosts)
		g.Expect(tc.check(job).Err()).To(Succeed(), "the healthy twin of: %s", tc.name)
		tc.change(job)
		result := tc.check(job)
		g.Expect(outcomeOf(result)).To(Equal(tc.want), tc.name)

		lines := []string{"# " + tc.name}
		if err := result.Err(); err != nil {
			lines = append(lines, err.Error())
		}
		if reason, _ := result.NotChecked(); reason != "" {
			lines = append(lines, "not checked: "+reason)
		}
		for _, oddity := range result.Oddities() {
			lines = append(lines, "finding: "+oddity)
		}
		texts = append(texts, strings.Join(lines, "\n"))
	}
	golden.Failure(t, file, strings.Join(texts, "\n\n"))
}

func withoutDevice(host *hostcheck.Host, device int) {
	host.RDMA.Devices = slices.Delete(host.RDMA.Devices, device, device+1)
}
