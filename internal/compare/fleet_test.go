package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestTheStatusAndTheOutliersOfAFleet(t *testing.T) {
	slow := scale(0.7, largeAllReduce)
	older := []edit{withModel("Older GPU"), scale(0.5, anyFigure)}
	noFigures := []edit{func(r *report.Report) { r.Figures, r.Pairs = nil, nil }}
	for name, tc := range map[string]struct {
		size     int
		edits    map[int][]edit
		options  Options
		want     verdict.Status
		outliers string
	}{
		"all alike":               {size: 5, want: verdict.Pass},
		"one of three":            {size: 3, edits: map[int][]edit{2: {slow}}, want: verdict.Unfit, outliers: "node2"},
		"nearly half":             {size: 7, edits: map[int][]edit{2: {slow}, 3: {slow}, 7: {slow}}, want: verdict.Unfit, outliers: "node[2-3,7]"},
		"within the tolerance":    {size: 5, edits: map[int][]edit{2: {scale(0.9, anyFigure)}}, want: verdict.Pass},
		"one is faster":           {size: 5, edits: map[int][]edit{2: {scale(2, anyFigure)}}, want: verdict.Pass},
		"two models":              {size: 7, edits: map[int][]edit{1: older, 2: older, 3: older}, want: verdict.Pass},
		"a model of its own":      {size: 5, edits: map[int][]edit{1: older}, want: verdict.NoRun},
		"a mock among GPUs":       {size: 5, edits: map[int][]edit{2: {onTheMock, scale(0.01, anyFigure)}}, want: verdict.NoRun},
		"one was not timed":       {size: 5, edits: map[int][]edit{2: noFigures}, want: verdict.NoRun},
		"none was timed":          {size: 3, edits: map[int][]edit{1: noFigures, 2: noFigures, 3: noFigures}, want: verdict.Pass},
		"too few":                 {size: 2, options: Options{Fleet: true}, want: verdict.NoRun},
		"one has failed":          {size: 5, edits: map[int][]edit{2: {withOutcome(verdict.Failed)}, 3: {slow}}, want: verdict.Fail, outliers: "node3"},
		"an odd driver":           {size: 5, edits: map[int][]edit{2: {withDriver("535.1")}}, want: verdict.Pass},
		"an odd driver, unwanted": {size: 5, edits: map[int][]edit{2: {withDriver("535.1")}}, options: Options{SameVersions: true}, want: verdict.Unfit},
	} {
		c := compared(tc.options, fleetOf(tc.size, tc.edits)...)
		NewWithT(t).Expect(c).To(And(HaveField("ExitStatus", tc.want), HaveField("Outliers", tc.outliers)), "%s:\n%s", name, c.Text())
	}
}

func TestAFleetIsShown(t *testing.T) {
	c := compared(Options{}, fleetOf(12, map[int][]edit{
		3:  {withDriver("535.183")},
		4:  {withDriver("535.183"), scale(0.6, largeAllReduce)},
		7:  {withOutcome(verdict.Unhealthy)},
		9:  {func(r *report.Report) { r.Pairs[5].GBps = 25 }},
		12: {func(r *report.Report) { r.Inventory.Hosts[0].GPUs = r.Inventory.Hosts[0].GPUs[1:] }},
	})...)
	golden.Failure(t, "fleet", c.Text())
}

func TestAFleetBeforeAndAfter(t *testing.T) {
	upgraded := map[int][]edit{}
	for number := 1; number <= 4; number++ {
		upgraded[number] = []edit{withDriver("580.65"), scale(0.7, largeAllReduce)}
	}
	c := compared(Options{}, slices.Concat(fleetOf(5, nil), fleetOf(4, upgraded))...)
	g := NewWithT(t)
	g.Expect(c.Steps).To(ConsistOf(HaveField("Changes", ConsistOf(And(HaveField("To", "580.65"), HaveField("Hosts", "node[1-4]"))))))
	g.Expect(c.Findings).To(ConsistOf(
		And(HaveField("Hosts", "node[1-4]"), HaveField("ExitStatus", verdict.Unfit)),
		And(HaveField("Hosts", "node5"), HaveField("Reason", ContainSubstring("only one report")))))
}

func TestAHostThatWasMendedAndRunAgainPasses(t *testing.T) {
	c := compared(Options{}, append(fleetOf(4, map[int][]edit{2: {withOutcome(verdict.Failed)}}), madeUp("node2"))...)
	NewWithT(t).Expect(c).To(And(HaveField("ExitStatus", verdict.Pass), HaveField("Drain", "")))
}

func TestHostsOfOneNameGoByTheirPaths(t *testing.T) {
	c := compared(Options{Fleet: true}, madeUp("pod"), madeUp("pod", scale(0.5, anyFigure)), madeUp("pod"))
	NewWithT(t).Expect(c.Fleets[0].Outliers).To(ConsistOf(HaveField("Reports", ConsistOf("r2"))))
}

func TestALargeFleetOfOddHostsStaysReadable(t *testing.T) {
	const size = 600
	edits := map[int][]edit{}
	for number := 1; number <= size; number++ {
		edits[number] = []edit{func(r *report.Report) {
			r.Inventory.Hosts[0].Variables = map[string]string{"NCCL_HOSTID": fmt.Sprint(number)}
		}}
		switch number % 6 {
		case 0:
			edits[number] = append(edits[number], scale(0.5, anyFigure))
		case 3:
			edits[number] = append(edits[number], withOutcome(verdict.Failed), func(r *report.Report) { r.Specs[0].Text = fmt.Sprint("spec ", number) })
		}
	}
	c := compared(Options{}, fleetOf(size, edits)...)
	g := NewWithT(t)
	g.Expect(c.Fleets[0].Outliers).To(HaveLen(size / 6))
	g.Expect(strings.Count(c.Text(), "\n")).To(BeNumerically("<", 120))
	g.Expect(c.Text()).To(And(ContainSubstring("slower than the fleet"), ContainSubstring("outliers: "+c.Outliers+"\n")))
}
