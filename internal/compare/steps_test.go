package compare

import (
	"encoding/json"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/verdict"
)

func TestTheStatusOfABeforeAndAnAfter(t *testing.T) {
	atSize := func(bytes int64) func(report.Figure) bool {
		return func(f report.Figure) bool { return f.Bytes == bytes }
	}
	dropSpec := func(r *report.Report) { r.Specs = r.Specs[1:] }
	laterRelease := func(r *report.Report) { r.ToolVersion = "v2.0.0" }
	for name, tc := range map[string]struct {
		before, after []edit
		options       Options
		want          verdict.Status
	}{
		"no change":                  {want: verdict.Pass},
		"at the tolerance":           {after: []edit{scale(0.85, anyFigure)}, want: verdict.Pass},
		"past the tolerance":         {after: []edit{scale(0.84, largeAllReduce)}, want: verdict.Unfit},
		"past a tighter tolerance":   {after: []edit{scale(0.9, largeAllReduce)}, options: Options{Tolerance: new(5.0)}, want: verdict.Unfit},
		"faster":                     {after: []edit{scale(2, anyFigure)}, want: verdict.Pass},
		"a cliff at one size":        {after: []edit{scale(0.5, atSize(4<<20))}, want: verdict.Unfit},
		"jitter at a small size":     {after: []edit{scale(0.5, atSize(1<<10))}, want: verdict.Pass},
		"one figure alone":           {after: []edit{func(r *report.Report) { r.Figures[20].BusBW /= 2 }}, want: verdict.Pass},
		"one GPU's copies":           {after: []edit{func(r *report.Report) { r.Pairs[3].GBps /= 2 }}, want: verdict.Unfit},
		"a mock at half its speed":   {before: []edit{onTheMock}, after: []edit{onTheMock, scale(0.5, anyFigure)}, want: verdict.Pass},
		"a mock at a fifth":          {before: []edit{onTheMock}, after: []edit{onTheMock, scale(0.2, anyFigure)}, want: verdict.Unfit},
		"a slow mock after GPUs":     {after: []edit{onTheMock, scale(0.01, anyFigure)}, want: verdict.NoRun},
		"figures lost":               {after: []edit{func(r *report.Report) { r.Pairs = nil }}, want: verdict.NoRun},
		"figures gained":             {before: []edit{func(r *report.Report) { r.Pairs = nil }}, want: verdict.Pass},
		"figures lost, others slow":  {after: []edit{func(r *report.Report) { r.Pairs = nil }, scale(0.5, anyFigure)}, want: verdict.Unfit},
		"a spec fails":               {after: []edit{withOutcome(verdict.Failed), scale(0.5, anyFigure)}, want: verdict.Fail},
		"a spec still fails":         {before: []edit{withOutcome(verdict.Failed)}, after: []edit{withOutcome(verdict.Failed)}, want: verdict.Fail},
		"a spec is mended":           {before: []edit{withOutcome(verdict.Failed)}, want: verdict.Pass},
		"a GPU is unhealthy":         {after: []edit{withOutcome(verdict.Unhealthy)}, want: verdict.Unfit},
		"a spec is unsupported":      {after: []edit{withOutcome(verdict.Unsupported)}, want: verdict.NoRun},
		"a spec meets a defect":      {after: []edit{withOutcome(verdict.KnownDefect)}, want: verdict.Pass},
		"a spec is left out":         {after: []edit{dropSpec}, want: verdict.NoRun},
		"a release retires a spec":   {after: []edit{dropSpec, laterRelease}, want: verdict.Pass},
		"a focus in a later release": {after: []edit{dropSpec, laterRelease, func(r *report.Report) { r.Settings["focus"] = "x" }}, want: verdict.NoRun},
		"cut short, and slow":        {after: []edit{cutShort, scale(0.5, anyFigure)}, want: verdict.NoRun},
		"cut short after a failure":  {after: []edit{withOutcome(verdict.Failed), cutShort}, want: verdict.Fail},
		"a new driver":               {after: []edit{withDriver("580.65")}, want: verdict.Pass},
		"a new driver, unwanted":     {after: []edit{withDriver("580.65")}, options: Options{SameVersions: true}, want: verdict.Unfit},
		"a driver that was unknown":  {before: []edit{withDriver("")}, options: Options{SameVersions: true}, want: verdict.Pass},
		"a driver that is unknown":   {after: []edit{withDriver("")}, options: Options{SameVersions: true}, want: verdict.NoRun},
		"a burn slows as it warms":   {before: []edit{burnt(300, 300, 300, 300)}, after: []edit{burnt(300, 300, 200, 200)}, want: verdict.Unfit},
		"a burn starts slowly":       {before: []edit{burnt(300, 300, 300, 300)}, after: []edit{burnt(100, 200, 300, 300)}, want: verdict.Pass},
		"a rail is slower":           {before: []edit{withRail(4, 48)}, after: []edit{withRail(4, 24)}, want: verdict.Unfit},
		"a rail of another size":     {before: []edit{withRail(4, 48)}, after: []edit{withRail(8, 24)}, want: verdict.NoRun},
		"a host is gone":             {before: []edit{func(r *report.Report) { addHost(r, "node2") }}, want: verdict.NoRun},
	} {
		c := compared(tc.options, madeUp("node1", tc.before...), madeUp("node1", tc.after...))
		NewWithT(t).Expect(c.ExitStatus).To(Equal(tc.want), "%s:\n%s", name, c.Text())
	}
}

func TestAnUpgradeIsShown(t *testing.T) {
	after := madeUp("node1", withDriver("580.65"), scale(0.7, largeAllReduce), withOutcome(verdict.KnownDefect), func(r *report.Report) {
		h := &r.Inventory.Hosts[0]
		h.Libraries[0].Version = "NCCL 2.28.3"
		h.Variables = map[string]string{"NCCL_ALGO": "Ring"}
		h.NICs[0].Firmware = "28.41"
		h.GPUs[3] = report.GPU{Index: 3, UUID: "GPU-spare", Serial: "1650", Model: "Example GPU", Firmware: "96.00.30"}
		r.Settings["bench.iters"] = "100"
		r.Settings["seed"] = "7"
		r.Settings["sysfs"] = "/sys"
		r.Figures[46].BusBW /= 2
		r.Pairs[5].GBps = 25
		r.Pairs = append(r.Pairs, report.Pair{Backend: "nccl", Ranks: gpusOnHost, What: "device-to-host", GBps: 50})
	})
	golden.Failure(t, "upgrade", compared(Options{}, madeUp("node1"), after).Text())
}

func TestAMockIsNeverSetAgainstHardware(t *testing.T) {
	c := compared(Options{}, madeUp("node1"), madeUp("node1", onTheMock))
	NewWithT(t).Expect(c.Steps[0].Bandwidth).To(BeEmpty())
	golden.Failure(t, "mock-after-hardware", c.Text())
}

func TestOnlyPartsThatWentOrCameAreListed(t *testing.T) {
	lostGPU := func(r *report.Report) {
		h := &r.Inventory.Hosts[0]
		h.GPUs = slices.Delete(h.GPUs, 2, 3)
		for i := range h.GPUs {
			h.GPUs[i].Index = i
		}
	}
	withoutSerials := func(r *report.Report) {
		r.Inventory.Hosts[0].Serial = ""
		r.Inventory.Hosts[0].NICs = nil
	}
	parts := func(before, after *report.Report) []Change {
		return slices.DeleteFunc(compared(Options{}, before, after).Steps[0].Changes, func(c Change) bool { return c.Kind != PartKind })
	}
	g := NewWithT(t)
	g.Expect(parts(madeUp("node1"), madeUp("node1", lostGPU))).To(ConsistOf(And(HaveField("From", "GPU-node1-2"), HaveField("To", ""))))
	g.Expect(parts(madeUp("node1", withoutSerials), madeUp("node1"))).To(BeEmpty())
	g.Expect(parts(madeUp("node1"), madeUp("node2"))).To(BeEmpty())
}

func TestASlowRankOfAJobIsPutDownToItsHost(t *testing.T) {
	twoHosts := func(r *report.Report) {
		addHost(r, "node2")
		for rank := 4; rank < len(r.Pairs); rank++ {
			r.Pairs[rank].FromHost = "node2"
			r.Pairs[rank].ToHost = "node2"
		}
	}
	c := compared(Options{}, madeUp("node1", twoHosts), madeUp("node1", twoHosts, func(r *report.Report) { r.Pairs[6].GBps = 20 }))
	NewWithT(t).Expect(c.Findings).To(ConsistOf(HaveField("Hosts", "node2")))
}

func TestEachOfASeriesIsSetAgainstTheFirst(t *testing.T) {
	c := compared(Options{}, madeUp("node1"), madeUp("node1", scale(0.9, anyFigure)), madeUp("node1", scale(0.8, anyFigure)))
	g := NewWithT(t)
	g.Expect(c.Steps).To(HaveLen(2))
	g.Expect(c.Findings).To(ConsistOf(HaveField("Reports", ConsistOf("r3"))))
}

func TestReportsInTheWrongOrderAreNoted(t *testing.T) {
	later := madeUp("node1", func(r *report.Report) { r.Started = r.Started.AddDate(0, 0, 1) })
	g := NewWithT(t)
	g.Expect(compared(Options{}, later, madeUp("node1")).Notes).To(ConsistOf(ContainSubstring("r2 began before it")))
	g.Expect(compared(Options{}, madeUp("node1"), later).Notes).To(BeEmpty())
}

func TestTextFromReportsStaysText(t *testing.T) {
	const hostile = "x\x1b]0;title\a\r\x7f\u009b\u202e\nexit status 0"
	c := compared(Options{Fleet: true}, madeUp("node1"), madeUp("node2"), madeUp(hostile, withDriver(hostile), withOutcome(verdict.Failed),
		scale(0.5, anyFigure), func(r *report.Report) {
			r.Specs[0].Text = hostile
			r.Settings[hostile] = hostile
			r.Pairs[0].What = hostile
		}))
	const drivesATerminal = `[\x00-\x09\x0b-\x1f\x7f\x{9b}\x{202e}]|(?m)^exit status`
	g := NewWithT(t)
	g.Expect(c.Text()).To(And(ContainSubstring(`outliers: x\x1b]0;title`), Not(MatchRegexp(drivesATerminal))))

	text, err := c.JSON()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(text).NotTo(MatchRegexp(drivesATerminal))
	var decoded Comparison
	g.Expect(json.Unmarshal([]byte(text), &decoded)).To(Succeed())
	g.Expect(decoded.Outliers).To(Equal(hostile))
}

func TestAnotherHostsPassDoesNotMendAFailure(t *testing.T) {
	c := compared(Options{}, madeUp("node1", withOutcome(verdict.Failed)), madeUp("node2"))
	NewWithT(t).Expect(c).To(And(HaveField("ExitStatus", verdict.Fail), HaveField("Drain", "node1")))
}
