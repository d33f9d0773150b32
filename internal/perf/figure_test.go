package perf_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

func TestBusBandwidthFollowsNCCLTests(t *testing.T) {
	for call, want := range map[string]float64{
		"all-reduce": 1.5, "all-gather": .75, "reduce-scatter": .75, "all-to-all": .75, "gather": .75, "scatter": .75,
		"broadcast": 1, "reduce": 1, "send-recv": 1,
	} {
		times := perf.Times{Mean: time.Second, Each: []time.Duration{time.Second}}
		figure := perf.Measure(report.Figure{Call: call, Ranks: 4, Bytes: 1e9}, slices.Repeat([]perf.Times{times}, 4))
		NewWithT(t).Expect([]float64{figure.AlgBW, figure.BusBW}).To(Equal([]float64{1, want}), call)
	}
}

func TestACallTakesAsLongAsItsSlowestRank(t *testing.T) {
	const us = time.Microsecond
	f := perf.Measure(report.Figure{Ranks: 2}, []perf.Times{
		{Mean: 10 * us, Each: []time.Duration{1 * us, 9 * us, 3 * us}},
		{Mean: 30 * us, Each: []time.Duration{5 * us, 2 * us, 4 * us}},
	})
	NewWithT(t).Expect([]float64{f.Mean, f.Median, f.P99, f.Fastest, f.Slowest}).To(Equal([]float64{20, 5, 9, 10, 30}))
}
