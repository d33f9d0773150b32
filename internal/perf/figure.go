// Package perf turns times into bandwidths, prints them as nccl-tests does, and says whether they are good:
// against floors, against an earlier run, and against their peers. docs/bench.md gives the rules.
package perf

import (
	"cmp"
	"slices"
	"time"

	"github.com/allcheck/allcheck/internal/report"
)

// Times are one rank's: the mean of calls made back to back, and the time of each call.
type Times struct {
	Mean time.Duration
	Each []time.Duration
}

// busFactor turns size over time into the load on each rank's link, which can be held against the hardware's whatever the number of ranks.
func busFactor(call string, ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch call {
	case "all-reduce":
		return 2 * others
	case "all-gather", "reduce-scatter", "all-to-all", "gather", "scatter":
		return others
	default:
		return 1
	}
}

// GBps is a bandwidth in 1e9 bytes a second.
func GBps(bytes int, took time.Duration) float64 { return float64(bytes) / float64(max(took, 1)) }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// Measure fills in a figure's times and bandwidths from each rank's times, of which all have as many.
// The mean is over all ranks. For the median and p99, a call takes as long as on its slowest rank.
func Measure(f report.Figure, ranks []Times) report.Figure {
	means := make([]time.Duration, len(ranks))
	slowest := slices.Clone(ranks[0].Each)
	for rank, times := range ranks {
		means[rank] = times.Mean
		for call, took := range times.Each {
			slowest[call] = max(slowest[call], took)
		}
	}
	mean := Mean(means)

	f.Mean = microseconds(mean)
	f.Fastest = microseconds(slices.Min(means))
	f.Slowest = microseconds(slices.Max(means))
	f.Median = microseconds(Percentile(slowest, 50))
	f.P99 = microseconds(Percentile(slowest, 99))
	f.AlgBW = GBps(int(f.Bytes), mean)
	f.BusBW = f.AlgBW * busFactor(f.Call, f.Ranks)
	return f
}

// Mean returns the mean of the times, of which there must be at least one.
func Mean(times []time.Duration) time.Duration {
	var total time.Duration
	for _, took := range times {
		total += took
	}
	return total / time.Duration(len(times))
}

// Percentile returns the least of the times that so many percent of them do not exceed. There must be at least one.
func Percentile(times []time.Duration, percent int) time.Duration {
	sorted := slices.Clone(times)
	slices.Sort(sorted)
	count := (len(times)*percent + 99) / 100 // rounded up
	return sorted[max(count, 1)-1]
}

// bandwidth is the bus bandwidth or, on one rank, which has no bus, the algorithm's.
func bandwidth(f report.Figure) float64 {
	if f.Ranks == 1 {
		return f.AlgBW
	}
	return f.BusBW
}

func compareBandwidths(a, b report.Figure) int { return cmp.Compare(bandwidth(a), bandwidth(b)) }

// Faster reports whether a figure is better than another of the same call.
func Faster(f, than report.Figure) bool { return compareBandwidths(f, than) > 0 }
