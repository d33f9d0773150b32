// Package perf turns times into bandwidths, prints them as nccl-tests does, and says whether they are good:
// against floors, against an earlier run, and against their peers. docs/bench.md gives the rules.
package perf

import (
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

// Measure fills in a figure's times and bandwidths. The mean is over all ranks; for the median and p99, a call takes as long as on its slowest rank.
func Measure(f report.Figure, ranks []Times) report.Figure {
	var total time.Duration
	means, each := make([]time.Duration, len(ranks)), slices.Clone(ranks[0].Each)
	for rank, times := range ranks {
		means[rank], total = times.Mean, total+times.Mean
		for i, took := range times.Each {
			each[i] = max(each[i], took)
		}
	}
	mean := total / time.Duration(len(ranks))
	f.Mean, f.Fastest, f.Slowest = microseconds(mean), microseconds(slices.Min(means)), microseconds(slices.Max(means))
	f.Median, f.P99 = microseconds(Percentile(each, 50)), microseconds(Percentile(each, 99))
	f.AlgBW = GBps(int(f.Bytes), mean)
	f.BusBW = f.AlgBW * busFactor(f.Call, f.Ranks)
	return f
}

// Percentile is the least of the times that so many percent of them do not exceed.
func Percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[max((len(times)*percent+99)/100, 1)-1]
}
