package compare

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

// baselineFrom returns the comparison of the reports, and the baseline that it has written.
func baselineFrom(t *testing.T, reports ...*report.Report) (*Comparison, *report.Report) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	c := compared(Options{}, reports...)
	c.WriteBaseline(path, "v1.0.0")
	baseline, err := report.ReadSound(t.Context(), path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return c, baseline
}

func TestABaselineIsTheMedianOfTheHostsThatAreFit(t *testing.T) {
	c, baseline := baselineFrom(t, fleetOf(7, map[int][]edit{
		1: {scale(1.02, anyFigure)},
		3: {scale(0.98, anyFigure)},
		4: {scale(0.5, anyFigure)},
		5: {scale(0.99, anyFigure), withOutcome(verdict.Failed)},
		6: {scale(0.99, anyFigure), cutShort},
		7: {scale(0.1, anyFigure), withModel("Older GPU")},
	})...)
	g := NewWithT(t)
	g.Expect(c.Baseline.Used).To(ConsistOf("r1", "r2", "r3"))
	g.Expect(baseline.Figures).To(Equal(madeUp("node2").Figures))

	// The baseline setting finds each figure in it, and holds a run to that.
	limits := perf.LimitsOf(settings.Default(), baseline, "all-reduce", true)
	slow := madeUp("node9", scale(0.8, anyFigure))
	for i, f := range madeUp("node9").Figures {
		g.Expect(limits.JudgeFigure(f, int(f.Bytes))).To(ConsistOf(HaveField("State", report.Met)))
		g.Expect(limits.JudgeFigure(slow.Figures[i], int(f.Bytes))).To(ConsistOf(HaveField("State", report.NotMet)))
	}
	g.Expect(limits.JudgeCopy(slow.Pairs[3])).To(ConsistOf(HaveField("State", report.Met)))
}

func TestABaselineOfOneHostLeavesOutWhatCameBeforeAnUpgrade(t *testing.T) {
	c, _ := baselineFrom(t, madeUp("node1"), madeUp("node1", withDriver("580.65")), madeUp("node1", withDriver("580.65")))
	NewWithT(t).Expect(c.Baseline.Used).To(ConsistOf("r2", "r3"))
}

func TestABaselineThatComesFirstIsEveryMachinesBefore(t *testing.T) {
	_, baseline := baselineFrom(t, fleetOf(3, nil)...)
	slow := scale(0.7, anyFigure)
	g := NewWithT(t)
	g.Expect(compared(Options{}, baseline, madeUp("node4"))).To(And(HaveField("ExitStatus", verdict.Pass), HaveField("Steps", ConsistOf(HaveField("Changes", BeEmpty())))))
	c := compared(Options{}, baseline, madeUp("node4", slow), madeUp("node5", slow), madeUp("node6", slow))
	g.Expect(c.Findings).To(ConsistOf(And(HaveField("Hosts", "node[4-6]"), HaveField("ExitStatus", verdict.Unfit))))
}

func TestABaselineThatIsNotWrittenIsNoPass(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "baseline.json")
	noFigures := func(r *report.Report) { r.Figures, r.Pairs = nil, nil }
	c := compared(Options{}, madeUp("node1", noFigures), madeUp("node1", noFigures))
	c.WriteBaseline(path, "v1.0.0")
	g.Expect(path).NotTo(BeAnExistingFile())
	golden.Failure(t, "no-baseline", c.Text())

	g.Expect(os.WriteFile(path, nil, 0o600)).To(Succeed())
	c = compared(Options{}, madeUp("node1"), madeUp("node1"))
	c.WriteBaseline(filepath.Join(path, "below-a-file.json"), "v1.0.0")
	g.Expect(c.ExitStatus).To(Equal(verdict.NoRun))
}

func TestABaselineReplacesOnlyABaseline(t *testing.T) {
	g := NewWithT(t)
	_, baseline := baselineFrom(t, fleetOf(3, nil)...)
	leave := enterEmptyFolder(t)
	inputs := []string{saved(t, "", "a.json", madeUp("node1")), filepath.Dir(saved(t, "b", "report.json", madeUp("node2"))), saved(t, "", "in.json", baseline)}
	saved(t, "", "other.json", madeUp("node3"))
	saved(t, "", "earlier.json", baseline)
	g.Expect(os.Symlink("a.json", "symbolic.json")).To(Succeed())
	g.Expect(os.Link("a.json", "hard.json")).To(Succeed())
	g.Expect(os.WriteFile("empty.json", nil, 0o600)).To(Succeed())

	for _, path := range []string{"new.json", "new/baseline.json", "earlier.json", "empty.json"} {
		g.Expect(CheckBaselinePath(t.Context(), path, inputs)).To(Succeed(), path)
	}
	var refusals []string
	for _, path := range []string{"a.json", "b/report.json", "in.json", "symbolic.json", "hard.json", "b", "other.json", "absent/../a.json"} {
		err := CheckBaselinePath(t.Context(), path, inputs)
		g.Expect(err).To(HaveOccurred(), path)
		refusals = append(refusals, path+": "+err.Error())
	}
	leave()
	golden.Failure(t, "baseline-path", strings.Join(refusals, "\n"))
}
