package perf_test

import (
	"errors"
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

// meets matches checks of which there are so many, all of them met.
func meets(count int) OmegaMatcher {
	if count == 0 {
		return BeEmpty()
	}
	return And(HaveLen(count), HaveEach(HaveField("State", report.Met)))
}

func shortfallOf(checks []report.Entry) error { return errors.Join(perf.Shortfalls(checks)...) }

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

	limits := perf.LimitsOf(&given, nil, "reduce", true)
	g.Expect(limits.JudgeFigure(reduceAt(8, 10), 8)).To(meets(1))
	expectShortfall(t, "floor-at-a-size", shortfallOf(limits.JudgeFigure(reduceAt(8, 9), 8)))
	g.Expect(limits.JudgePeak([]report.Figure{reduceAt(8, 1), reduceAt(64, 50)})).To(meets(1))
	expectShortfall(t, "floor-at-the-best-size", shortfallOf(limits.JudgePeak([]report.Figure{reduceAt(8, 1), reduceAt(64, 49)})))

	alone := reduceAt(8, 0)
	alone.Ranks = 1
	g.Expect(limits.JudgeFigure(alone, 8)).To(meets(0))
	g.Expect(limits.JudgePeak([]report.Figure{alone})).To(meets(0))

	limits = perf.LimitsOf(&given, nil, settings.DeviceToDevice, true)
	g.Expect(limits.JudgeCopy(copyAt(20))).To(meets(1))
	expectShortfall(t, "floor-of-a-copy", shortfallOf(limits.JudgeCopy(copyAt(19))))
}

func TestTheBaseline(t *testing.T) {
	g := NewWithT(t)
	given := settings.Settings{Baseline: "report.json"}
	baseline := &report.Report{Figures: []report.Figure{reduceAt(64, 100)}, Pairs: []report.Pair{copyAt(100)}}

	limits := perf.LimitsOf(&given, baseline, "reduce", true)
	g.Expect(limits.JudgeFigure(reduceAt(64, 86), 64)).To(meets(1))
	expectShortfall(t, "baseline", shortfallOf(limits.JudgeFigure(reduceAt(64, 84), 64)))
	g.Expect(limits.JudgeCopy(copyAt(86))).To(meets(1))
	expectShortfall(t, "baseline-of-a-copy", shortfallOf(limits.JudgeCopy(copyAt(84))))
	g.Expect(limits.Unmatched()).To(BeZero())

	for range perf.Attempts {
		g.Expect(limits.JudgeFigure(reduceAt(8, 1), 8)).To(meets(0))
	}
	g.Expect(limits.Unmatched()).To(Equal(1), "a figure counts once, however often it is timed")

	withoutGPUs := perf.LimitsOf(&given, baseline, "reduce", false)
	g.Expect(withoutGPUs.JudgeFigure(reduceAt(64, 26), 64)).To(meets(1))
	g.Expect(withoutGPUs.JudgeFigure(reduceAt(64, 24), 64)).To(ConsistOf(HaveField("State", report.NotMet)))
	given.BaselineTolerance = new(0.0)
	g.Expect(perf.LimitsOf(&given, baseline, "reduce", false).JudgeFigure(reduceAt(64, 99), 64)).To(ConsistOf(HaveField("State", report.NotMet)))
}

func TestALimitThatNothingWasHeldAgainstIsNotChecked(t *testing.T) {
	g := NewWithT(t)
	floors := []settings.Floor{{Call: "reduce", Bytes: 64, GBps: 10}, {Call: "reduce", GBps: 10}}
	given := settings.Settings{Baseline: "report.json", Expect: settings.Expect{Bandwidth: floors}}
	baseline := &report.Report{Figures: []report.Figure{reduceAt(64, 100)}}
	limits := perf.LimitsOf(&given, baseline, "reduce", true)
	notChecked := func(count int) OmegaMatcher {
		return And(HaveLen(count), HaveEach(HaveField("State", report.NotChecked)))
	}

	g.Expect(limits.JudgeUntimed(reduceAt(64, 0), 64, "out of memory")).To(notChecked(2))
	g.Expect(limits.JudgeGaps(limits.JudgeFigure(reduceAt(8, 50), 8), "nccl")).To(notChecked(3))
	figure := reduceAt(64, 100)
	checks := slices.Concat(limits.JudgeFigure(figure, 64), limits.JudgePeak([]report.Figure{figure}))
	g.Expect(limits.JudgeGaps(checks, "nccl")).To(BeEmpty())
	g.Expect(perf.LimitsOf(&given, baseline, "gather", true).JudgeGaps(nil, "nccl")).To(BeEmpty(), "the baseline has no gather")
}

func TestALongListOfShortfallsIsCut(t *testing.T) {
	given := settings.Settings{Expect: settings.Expect{Bandwidth: []settings.Floor{{Call: "reduce", Bytes: 8, GBps: 10}}}}
	shortfall := shortfallOf(perf.LimitsOf(&given, nil, "reduce", true).JudgeFigure(reduceAt(8, 9), 8))
	NewWithT(t).Expect(perf.TooSlow(slices.Repeat([]error{shortfall}, 15))).To(MatchError(HaveSuffix("sets\n  and 3 more")))
}
