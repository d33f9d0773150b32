package perf_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func TestSizes(t *testing.T) {
	for _, tc := range []struct {
		bench  settings.Bench
		floors []settings.Floor
		want   []int
	}{
		{want: []int{1024, 32768, 1048576}},
		{bench: settings.Bench{MinBytes: 8, MaxBytes: 70, StepFactor: 2}, want: []int{8, 16, 32, 64}},
		{bench: settings.Bench{MinBytes: 8, MaxBytes: 2100000}, want: []int{8, 1048584, 2097160}},
		{bench: settings.Bench{MinBytes: 8, MaxBytes: 30, StepBytes: 10}, want: []int{8, 18, 28}},
		{bench: settings.Bench{MinBytes: 9000000}, want: []int{9000000}},
		{bench: settings.Bench{MaxBytes: 64}, want: []int{64}},
		{
			bench:  settings.Bench{MaxBytes: 64},
			floors: []settings.Floor{{Call: "reduce", Bytes: 99}, {Call: "gather", Bytes: 5}, {Call: "reduce"}},
			want:   []int{64, 99},
		},
	} {
		given := &settings.Settings{Bench: tc.bench, Expect: settings.Expect{Bandwidth: tc.floors}}
		NewWithT(t).Expect(perf.Sizes(given, "reduce", false)).To(Equal(tc.want))
	}
	NewWithT(t).Expect(perf.Sizes(settings.Default(), "reduce", true)).To(And(HaveLen(13), ContainElements(16, 256<<20)))
}

func reduceAt(bytes int64, gbps float64) report.Figure {
	return report.Figure{Call: "reduce", Backend: "nccl", Ranks: 8, DType: "float", Op: "sum", Bytes: bytes, BusBW: gbps}
}

func copyAt(gbps float64) report.Pair {
	return report.Pair{What: settings.DeviceToDevice, To: 1, FromHost: "node7", GBps: gbps}
}

func limitsOf(t *testing.T, call string, onGPUs bool, given settings.Settings) *perf.Limits {
	limits, err := perf.LimitsOf(&given, call, onGPUs)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return limits
}

// expectShortfall fails unless err is an error, whose text is in the golden file.
func expectShortfall(t *testing.T, name string, err error) {
	t.Helper()
	NewWithT(t).Expect(err).To(HaveOccurred(), name)
	golden.Failure(t, name, perf.TooSlow([]error{err}).Error())
}

func TestFloors(t *testing.T) {
	g := NewWithT(t)
	given := settings.Settings{Expect: settings.Expect{Bandwidth: []settings.Floor{
		{Call: "reduce", Bytes: 8, GBps: 10},
		{Call: "reduce", GBps: 50},
		{Call: "gather", GBps: 900},
		{Call: settings.DeviceToDevice, GBps: 20},
	}}}

	limits := limitsOf(t, "reduce", true, given)
	g.Expect(limits.CheckFigure(reduceAt(8, 10), 8)).To(Succeed())
	expectShortfall(t, "floor-at-a-size", limits.CheckFigure(reduceAt(8, 9), 8))
	g.Expect(limits.CheckPeak([]report.Figure{reduceAt(8, 1), reduceAt(64, 50)})).To(Succeed())
	expectShortfall(t, "floor-at-the-best-size", limits.CheckPeak([]report.Figure{reduceAt(8, 1), reduceAt(64, 49)}))

	alone := reduceAt(8, 0)
	alone.Ranks = 1
	g.Expect(limits.CheckFigure(alone, 8)).To(Succeed())
	g.Expect(limits.CheckPeak([]report.Figure{alone})).To(Succeed())

	limits = limitsOf(t, settings.DeviceToDevice, true, given)
	g.Expect(limits.CheckCopy(copyAt(20))).To(Succeed())
	expectShortfall(t, "floor-of-a-copy", limits.CheckCopy(copyAt(19)))
}

func TestTheBaseline(t *testing.T) {
	g := NewWithT(t)
	given := settings.Settings{Baseline: filepath.Join(t.TempDir(), "report.json")}
	g.Expect(perf.LimitsOf(&given, "reduce", true)).Error().To(MatchError(HavePrefix("reading the baseline: ")))
	earlier, err := json.Marshal(report.Report{
		Version: 1, Verdict: report.Pass, Figures: []report.Figure{reduceAt(64, 100)}, Pairs: []report.Pair{copyAt(100)},
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(given.Baseline, earlier, 0o600)).To(Succeed())

	limits := limitsOf(t, "reduce", true, given)
	g.Expect(limits.CheckFigure(reduceAt(64, 86), 64)).To(Succeed())
	expectShortfall(t, "baseline", limits.CheckFigure(reduceAt(64, 84), 64))
	g.Expect(limits.CheckCopy(copyAt(86))).To(Succeed())
	expectShortfall(t, "baseline-of-a-copy", limits.CheckCopy(copyAt(84)))
	g.Expect(limits.Unmatched()).To(BeZero())

	for range perf.Attempts {
		g.Expect(limits.CheckFigure(reduceAt(8, 1), 8)).To(Succeed())
	}
	g.Expect(limits.Unmatched()).To(Equal(1), "a figure counts once, however often it is timed")

	withoutGPUs := limitsOf(t, "reduce", false, given)
	g.Expect(withoutGPUs.CheckFigure(reduceAt(64, 26), 64)).To(Succeed())
	g.Expect(withoutGPUs.CheckFigure(reduceAt(64, 24), 64)).NotTo(Succeed())
	given.BaselineTolerance = new(0.0)
	g.Expect(limitsOf(t, "reduce", false, given).CheckFigure(reduceAt(64, 99), 64)).NotTo(Succeed())
}

func TestALongListOfShortfallsIsCut(t *testing.T) {
	given := settings.Settings{Expect: settings.Expect{Bandwidth: []settings.Floor{{Call: "reduce", Bytes: 8, GBps: 10}}}}
	shortfall := limitsOf(t, "reduce", true, given).CheckFigure(reduceAt(8, 9), 8)
	NewWithT(t).Expect(perf.TooSlow(slices.Repeat([]error{shortfall}, 15))).To(MatchError(HaveSuffix("sets\n  and 3 more")))
}
