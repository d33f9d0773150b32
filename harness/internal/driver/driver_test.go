package driver

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/fixtures"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestTheStatusOfAnErrorOutsideAnySpec(t *testing.T) {
	for name, tc := range map[string]struct {
		err  error
		want verdict.Status
	}{
		"an interrupt":               {errInterrupted, verdict.NoRun},
		"a failure at shutdown":      {&diagnose.Failure{}, verdict.Fail},
		"no descriptors at shutdown": {&diagnose.Failure{Unavailable: true}, verdict.NoRun},
		"bad settings":               {settings.ErrInvalid, verdict.BadUsage},
		"a bad launch":               {fixtures.ErrUsage, verdict.BadUsage},
		"too few GPUs":               {diagnose.ErrUnfit, verdict.Unfit},
		"too few that can be used":   {errors.Join(diagnose.ErrUnfit, ccl.ErrUnavailable), verdict.NoRun},
	} {
		NewWithT(t).Expect(StatusOf(tc.err)).To(Equal(tc.want), name)
	}
}

func TestAFailureThatGinkgoRetriedIsKept(t *testing.T) {
	spec := specIn(types.SpecStatePassed)
	spec.MaxFlakeAttempts = 3
	spec.NumAttempts = 2
	spec.AdditionalFailures = []types.AdditionalFailure{{Failure: types.Failure{Message: "1 element wrong"}}}
	record, _ := specReader{}.read(spec)
	NewWithT(t).Expect(record.retried).To(ConsistOf(HaveField("Entry", And(HaveField("Outcome", verdict.Failed), HaveField("Message", "1 element wrong")))))
}

// specIn returns the report of a spec that was begun, with the marks.
func specIn(state types.SpecState, marks ...mark) types.SpecReport {
	spec := types.SpecReport{
		ContainerHierarchyTexts:  []string{"", "on mock with 2 ranks"},
		ContainerHierarchyLabels: [][]string{nil, {"backend:mock", "ranks:2", "area:ops"}},
		LeafNodeType:             types.NodeTypeIt,
		LeafNodeText:             "sums (exactly)",
		LeafNodeLocation:         types.CodeLocation{FileName: "/src/ops_test.go", LineNumber: 12},
		State:                    state,
		NumAttempts:              1,
	}
	for _, m := range marks {
		encoded, _ := json.Marshal(m)
		spec.ReportEntries = append(spec.ReportEntries, hiddenEntry(markName, string(encoded)))
	}
	return spec
}

func hiddenEntry(name, text string) types.ReportEntry {
	return types.ReportEntry{Name: name, Value: types.WrapEntryValue(text), Visibility: types.ReportEntryVisibilityNever}
}

func TestASpecsOutcomeComesFromItsStateAndItsMarks(t *testing.T) {
	ran := mark{Ran: &verdict.Platform{Ranks: 2}}
	remarking := func(kind verdict.RemarkKind) mark { return mark{Remarks: []verdict.Remark{{Kind: kind, Text: "so"}}} }
	tooSlow := specIn(types.SpecStateFailed, ran)
	tooSlow.ReportEntries = append(tooSlow.ReportEntries, hiddenEntry(report.MarkName, report.Mark{TooSlow: true}.Encode()))
	cases := []struct {
		spec types.SpecReport
		want verdict.Outcome
	}{
		{specIn(types.SpecStatePassed, ran, remarking(verdict.Finding)), verdict.Passed},
		{specIn(types.SpecStatePassed, ran, remarking(verdict.DefectRemark)), verdict.KnownDefect},
		{specIn(types.SpecStatePanicked), verdict.Failed},
		{specIn(types.SpecStateInterrupted, ran), verdict.NotRun},
		{specIn(types.SpecStateFailed, mark{Outcome: verdict.Unavailable}), verdict.Unavailable},
		{specIn(types.SpecStateFailed, ran, mark{Outcome: verdict.Unhealthy}), verdict.Unhealthy},
		{specIn(types.SpecStateFailed, ran, mark{Outcome: verdict.Unhealthy}, ran), verdict.Failed},
		{specIn(types.SpecStateFailed, mark{Outcome: verdict.Unsupported}), verdict.Failed},
		{tooSlow, verdict.TooSlow},
		{specIn(types.SpecStateSkipped, ran, mark{Outcome: verdict.KnownFailure}), verdict.KnownFailure},
		{specIn(types.SpecStateSkipped, ran, remarking(verdict.NotRunRemark)), verdict.TooLarge},
		{specIn(types.SpecStateSkipped, ran), verdict.Skipped},
		{specIn(types.SpecStatePending), verdict.Skipped},
	}
	for i, tc := range cases {
		g := NewWithT(t)
		record, counts := specReader{}.read(tc.spec)
		g.Expect(counts).To(BeTrue(), "case %d", i)
		g.Expect(record.Entry).To(And(
			HaveField("Outcome", tc.want), HaveField("Backend", "mock"), HaveField("Ranks", 2), HaveField("Area", "ops"),
		), "case %d", i)
	}
}

func TestASpecThatWasNeverBegunCountsOnlyIfItWasPassedOver(t *testing.T) {
	spec := specIn(types.SpecStateSkipped)
	spec.NumAttempts = 0
	cases := map[string]struct {
		config types.SuiteConfig
		counts bool
	}{
		"no filter":          {types.SuiteConfig{}, true},
		"its label and text": {types.SuiteConfig{LabelFilter: "area:ops", FocusStrings: []string{"other", "suite .* sums"}}, true},
		"another label":      {types.SuiteConfig{LabelFilter: "!area:ops"}, false},
		"another text":       {types.SuiteConfig{FocusStrings: []string{"gathers"}}, false},
		"skipped by text":    {types.SuiteConfig{SkipStrings: []string{"sums"}}, false},
		"its file":           {types.SuiteConfig{FocusFiles: []string{"ops_test.go"}, SkipFiles: []string{"other.go"}}, true},
		"another file":       {types.SuiteConfig{FocusFiles: []string{"other.go"}}, false},
		"skipped by file":    {types.SuiteConfig{SkipFiles: []string{"ops_test.go:12"}}, false},
	}
	for name, tc := range cases {
		reader := specReader{wasPassedOver: func(spec types.SpecReport) bool { return selects(tc.config, "suite", spec) }}
		record, counts := reader.read(spec)
		g := NewWithT(t)
		g.Expect(counts).To(Equal(tc.counts), name)
		g.Expect(record.Result.WasPassedOver()).To(Equal(tc.counts), name)
	}
}

func TestAReplayCommandGoesOnlyWithTheFailureThatGinkgoKept(t *testing.T) {
	g := NewWithT(t)
	failure := replayable{Message: "wrong", Command: "allcheck run", State: types.SpecStateFailed, Attempt: 1}
	spec := specIn(types.SpecStateFailed, mark{Replayable: &failure})
	spec.Failure = types.Failure{Message: "on a second attempt", Location: spec.LeafNodeLocation}
	record, _ := specReader{}.read(spec)
	g.Expect(record.Entry).To(And(HaveField("Message", "wrong"), HaveField("Replay", "allcheck run")))
	spec.NumAttempts = 2
	record, _ = specReader{}.read(spec)
	g.Expect(record.Entry).To(And(HaveField("Message", "on a second attempt\n  at /src/ops_test.go:12"), HaveField("Replay", "")))
}

func TestASuiteLevelNodeIsNamedByItsJobAndItsLine(t *testing.T) {
	cases := []struct {
		kind       types.NodeType
		text, want string
	}{
		{types.NodeTypeBeforeSuite, "", "setting up the suite (BeforeSuite at suite_test.go:7)"},
		{types.NodeTypeAfterSuite, "", "cleaning up after the suite (AfterSuite at suite_test.go:7)"},
		{types.NodeTypeReportBeforeSuite, "", "reporting on the suite (ReportBeforeSuite at suite_test.go:7)"},
		{types.NodeTypeReportAfterSuite, "upload", "reporting on the suite (ReportAfterSuite at suite_test.go:7): upload"},
		{types.NodeTypeIt, "", "a spec with no text (It at suite_test.go:7)"},
	}
	for _, tc := range cases {
		location := types.CodeLocation{FileName: "/src/suite_test.go", LineNumber: 7}
		node := types.SpecReport{LeafNodeType: tc.kind, LeafNodeText: tc.text, LeafNodeLocation: location, State: types.SpecStateFailed}
		record, _ := specReader{}.read(node)
		NewWithT(t).Expect(record.Entry.Text).To(Equal(tc.want))
	}
}

func replayOfSpec(spec types.SpecReport, world protocol.World, config protocol.Config, sooner map[string]string) Replay {
	specs := []types.SpecReport{spec}
	return replayOf(specs, replaySettings(specs, world, config, sooner))
}

func TestAReplayHasEverySettingThatIsNotADefaultOrTheRunsOwn(t *testing.T) {
	t.Setenv("ALLCHECK_RANKS", "") // a replay would have to override it
	g := NewWithT(t)
	s, err := settings.FromMap(map[string]string{
		"backends": "mock,nccl", "ranks": "2,4", "label-filter": "area:ops", "launcher": "slurm",
		"report-dir": "/out", "no-blame": "true", "python": "/it's/python",
	})
	g.Expect(err).NotTo(HaveOccurred())
	config := protocol.Config{Settings: s, Seed: 7}
	spec := specIn(types.SpecStateFailed)
	g.Expect(replayOfSpec(spec, protocol.World{Backend: "mock", Size: 2}, config, map[string]string{"level": "full"})).To(Equal(Replay{
		Flags: `--backends mock --ranks 2 --level full --seed 7 --no-blame --python '/it'\''s/python' --config /dev/null`,
		Variables: "ALLCHECK_BACKENDS=mock ALLCHECK_RANKS=2 ALLCHECK_LEVEL=full ALLCHECK_SEED=7 ALLCHECK_NO_BLAME=true " +
			`ALLCHECK_PYTHON='/it'\''s/python' ALLCHECK_CONFIG=/dev/null`,
		Focus: `'on mock with 2 ranks sums \(exactly\)$'`,
	}))

	spec.LeafNodeLabels = []string{BandwidthLabel}
	wholeJob := protocol.World{Backend: "nccl", Size: settings.MaxRanks + 1}
	g.Expect(replayOfSpec(spec, wholeJob, config, map[string]string{"level": "nonsense"}).Flags).
		To(HavePrefix("--backends nccl --label-filter backend:nccl --seed 7"))
}

func TestAReplayOverridesTheShellsVariablesAndAsksOnlyForWhatItsSpecsCheck(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("ALLCHECK_LEVEL", "full")
	t.Setenv("ALLCHECK_NO_BLAME", "true")
	t.Setenv("ALLCHECK_LABEL_FILTER", "area:copy")
	s, err := settings.FromMap(map[string]string{"soak": "1m", "baseline": "/old", "expect.bandwidth": "reduce=1,gather=2"})
	g.Expect(err).NotTo(HaveOccurred())
	flagsFor := func(labels ...string) string {
		spec := specIn(types.SpecStateFailed)
		spec.LeafNodeLabels = labels
		return replayOfSpec(spec, protocol.World{Backend: "mock", Size: 2}, protocol.Config{Settings: s, Seed: 7}, nil).Flags
	}
	const common = "--backends mock --ranks 2 --level quick --label-filter backend:mock --seed 7 "
	g.Expect(flagsFor()).To(Equal(common + "--no-blame=false --config /dev/null"))
	g.Expect(flagsFor(soakLabel)).To(Equal(common + "--soak 1m0s --no-blame=false --config /dev/null"))
	g.Expect(flagsFor("call:gather")).To(Equal(common + "--no-blame=false --expect-bandwidth gather=2 --baseline /old --config /dev/null"))
}
