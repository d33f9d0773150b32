package report

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/verdict"
)

const gpusPerHost = 8

func hostName(rank int) string { return fmt.Sprintf("node%04d", rank/gpusPerHost) }

// cluster returns a made-up failed run, in which rank 10 is slow and wrong.
func cluster(hosts int) *Report {
	ranks, started := hosts*gpusPerHost, time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	r := &Report{
		Verdict: Fail, ExitStatus: verdict.Fail, Hardware: true, ToolVersion: "v1.0.0", Seed: 81723, Run: "7XQ2MKD4VJ3T6ZRN5WBHYFCE2A",
		Started: started, Ended: started.Add(94 * time.Second),
		Settings: map[string]string{"backends": "nccl", "level": "quick"}, Warnings: []string{"one host has another driver"},
		Suspects: []Suspect{{
			Kind: BadRank, Rank: 10, Host: hostName(10), GPU: "GPU-1-2",
			Evidence: []string{"round 1: rank 10 failed with rank 2", "round 2: rank 10 failed with rank 3"},
		}},
	}
	world := World{Backend: "nccl", Ranks: ranks}
	for h := range hosts {
		host := Host{
			Name: hostName(h * gpusPerHost), Driver: "580.65", Variables: map[string]string{"NCCL_DEBUG": "WARN"},
			Libraries: []Library{{Backend: "nccl", Path: "/usr/lib/libnccl.so.2", Version: "NCCL 2.28.3"}},
		}
		if h == 1 {
			host.Driver = "570.12"
		}
		for g := range gpusPerHost {
			host.GPUs = append(host.GPUs, GPU{Index: g, UUID: fmt.Sprintf("GPU-%d-%d", h, g), Model: "Example GPU", Serial: fmt.Sprintf("16549%04d%04d", h, g)})
			host.NICs = append(host.NICs, NIC{Name: fmt.Sprint("mlx5_", g), GUID: fmt.Sprintf("a088:c203:%04x:%04x", h, g)})
		}
		host.Serial = fmt.Sprintf("CH%08d", h)
		world.Hosts = append(world.Hosts, Share{Host: host.Name, Ranks: gpusPerHost, GPUs: gpusPerHost})
		r.Inventory.Hosts = append(r.Inventory.Hosts, host)
	}
	r.Worlds = []World{world}
	outcomes := []verdict.Outcome{verdict.Passed, verdict.Passed, verdict.Passed, verdict.Unsupported, verdict.Passed, verdict.TooLarge, verdict.Passed}
	for i := range 60 {
		r.Add(Spec{
			Text: fmt.Sprintf("spec %d", i), Backend: "nccl", Ranks: []int{2, ranks}[i%2], Area: []string{"ops", "collectives", "health"}[i%3],
			Outcome: outcomes[i%len(outcomes)], Seconds: 0.25,
		})
	}
	r.Add(Spec{
		Text: "all-reduce sum float32", Backend: "nccl", Ranks: ranks, Area: "collectives", Outcome: verdict.Failed, OthersPassed: true,
		Message: "all-reduce(sum, float32 x 4097): wrong on 1 rank\n  rank 10: 1 of 4097 elements wrong, never written: [4096] want 18",
		Replay:  "allcheck run --seed 81723 --focus 'all-reduce sum float32'", Output: "[rank 10] a line of its own",
		Remarks: []Remark{{Kind: verdict.Finding, Text: "bits differ between ranks"}},
	})
	for _, call := range []string{"all-reduce", "all-gather"} {
		for i := range 2 * 28 {
			bytes, inPlace := int64(8)<<(i/2), i%2 == 1
			time := 20 + float64(bytes)/float64(190e3+i%2*20e3)
			r.Figures = append(r.Figures, Figure{
				Backend: "nccl", Ranks: ranks, Call: call, DType: "float32", Op: "sum", InPlace: inPlace, Bytes: bytes, Count: bytes / 4,
				Mean: time, Median: time, P99: 2 * time, Fastest: time, Slowest: time,
				AlgBW: float64(bytes) / time / 1e3, BusBW: float64(bytes) / time / 500, Mock: call == "all-gather",
			})
		}
	}
	pair := func(what string, from, to int, speed float64) {
		if from == 10 || to == 10 {
			speed *= 0.4
		}
		r.Pairs = append(r.Pairs, Pair{
			Backend: "nccl", Ranks: ranks, What: what, From: from, To: to,
			FromHost: hostName(from), ToHost: hostName(to), GBps: speed + float64(from%3),
		})
	}
	for rank := range ranks {
		pair("host-to-device", rank, rank, 52)
		for other := rank - rank%gpusPerHost; hostName(other) == hostName(rank); other++ {
			if other != rank {
				pair("device-to-device", rank, other, 370)
			}
		}
	}
	return r
}

// written writes the report, and returns its folder.
func written(tb testing.TB, r *Report) string {
	tb.Helper()
	dir := tb.TempDir()
	if err := Write(dir, r); err != nil {
		tb.Fatal(err)
	}
	return dir
}

func content(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}
