package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/internal/diagnose"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/ncclenv"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// declare adds the spec to Ginkgo's tree. In a rank, the run has no command.
func (r *run) declare() {
	needs := []harness.Requirement{harness.Timed()}
	if r.command != nil {
		needs = append(needs, harness.Env(libraryVariables(r.command)...))
	}
	harness.EachWorld(func(w *harness.World) {
		t := &table{run: r, surveyBody: harness.NewBody(w, survey, needs...), rowBody: harness.NewBody(w, timeRow, needs...)}
		ginkgo.It("nccl-tests: the command's calls are right, and fast enough", ginkgo.Label(label), func(ctx ginkgo.SpecContext) {
			t.print(ctx, w.Size())
		})
	})
}

// libraryVariables set what nccl-tests puts in its communicators' config. NCCL lets the user's own variables, and nccl.conf, win over that.
func libraryVariables(command *nccltests.Command) []string {
	var entries []string
	add := func(name string, value int) {
		if ncclenv.Value(name) == "" {
			entries = append(entries, fmt.Sprintf("%s=%d", name, value))
		}
	}
	add("NCCL_NVLINK_UTIL_CENTRIC_SCHED_ENABLE", 1)
	if command.CTAPolicy >= 0 {
		add("NCCL_CTA_POLICY", command.CTAPolicy)
	}
	if command.Program == nccltests.SendRecv {
		add("NCCL_P2P_MAX_PEERS", 2)
	}
	return entries
}

// table is the spec as it runs in the driver.
type table struct {
	*run
	surveyBody *harness.Body[question, rankFacts]
	rowBody    *harness.Body[rowOrder, rowTimes]

	job
	ranks  []rankFacts
	memory nccltests.Memory
	mark   report.Mark
	// firstWrong says what was wrong with the first row that was, and wrongOrder is that row's.
	firstWrong string
	wrongOrder rowOrder
}

// locked runs do with the run's lock held.
func (r *run) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *run) remark(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.remarks, text) {
		r.remarks = append(r.remarks, text)
	}
}

// fail ends the spec, and gives the run that status unless it has one.
func (r *run) fail(status int, message string) {
	r.decide(status)
	gomega.Default.(*gomega.WithT).Fail(message, 1)
}

// endIfRefused ends the spec as one that could not be run.
func (r *run) endIfRefused(err error) {
	if refusal, ok := errors.AsType[*nccltests.Refusal](err); ok {
		r.decide(refusal.Status)
		r.locked(func() { r.isRefused = true })
		fmt.Fprintln(r.stderr, console.Clean(refusal.Message))
		ginkgo.Skip(refusal.Message)
	}
}

// endIfFailed ends the spec if a body has failed. A want of memory, or of the like, is no fault of the host.
func (r *run) endIfFailed(err error) {
	if diagnose.IsUnavailable(err) {
		r.endIfRefused(&nccltests.Refusal{Status: nccltests.StatusCUDAError, Message: err.Error()})
	} else if err != nil {
		r.fail(statusOfFailure(err), err.Error())
	}
}

// print is the spec, on so many ranks.
func (t *table) print(ctx context.Context, ranks int) {
	ginkgo.GinkgoWriter.TeeTo(t.stdout) // as for NCCL_DEBUG
	defer func() { ginkgo.AddReportEntry(report.MarkName, t.mark.Encode(), ginkgo.ReportEntryVisibilityNever) }()
	c := t.command
	groups := groupsOf(c, ranks)
	t.job = job{Ranks: ranks, PerTask: c.RanksPerTask(), Method: c.Method, MeasuresMemory: c.ReportsMemory}
	if len(groups) > 1 {
		t.Split = c.Split
	} else if c.Split != (nccltests.Split{}) && ranks == t.PerTask {
		t.remark("NCCL_TESTS_SPLIT and NCCL_TESTS_SPLIT_MASK divide the tasks of a launcher, and this run had one")
	}
	series, sizeLimit := t.begin(ctx, slices.Min(groups))
	traffic, err := c.ReadTraffic(ctx, slices.Max(groups))
	t.endIfRefused(err)
	if i := slices.IndexFunc(groups, func(size int) bool { return !c.Program.RunsOn(size) }); i >= 0 {
		t.locked(func() { t.output.Skip(groups[i]) })
		series = nil
	}

	for _, chosen := range series {
		chosen.Traffic = traffic
		for cycle := 0; cycle < c.Cycles || c.Cycles == 0; cycle++ {
			for size := range c.Sizes(sizeLimit) {
				chosen.Size = size
				order := rowOrder{Job: t.job, Case: chosen, LargestSize: min(c.MaxBytes, sizeLimit), SizeLimit: sizeLimit}
				t.addRow(ctx, order, groups[0], cycle == 0)
				if c.Cycles == 0 && t.output.HasLostItsReader() {
					t.endIfRefused(&nccltests.Refusal{Status: nccltests.StatusInterrupted, Message: "nothing reads the output any more"})
				}
			}
		}
	}
	t.locked(func() { t.output.End(t.memory) })
	t.judge(ctx)
}

// groupsOf returns the number of ranks in each group of the split. The first is rank 0's.
func groupsOf(c *nccltests.Command, ranks int) []int {
	var sizes []int
	indexOf := map[int]int{}
	for task := range ranks / c.RanksPerTask() {
		color := c.Split.ColorOf(task)
		if _, isKnown := indexOf[color]; !isKnown {
			indexOf[color] = len(sizes)
			sizes = append(sizes, 0)
		}
		sizes[indexOf[color]] += c.RanksPerTask()
	}
	return sizes
}

// begin prints all that comes before the rows. It returns the series that groups of so many ranks or more can run, and the greatest size.
func (t *table) begin(ctx context.Context, smallestGroup int) (series []nccltests.Case, sizeLimit int) {
	c := t.command
	var err error
	t.ranks, err = t.surveyBody.Try(ctx, question{Job: t.job, Series: c.Series(1)})
	t.endIfFailed(err)
	devices := make([]nccltests.Device, len(t.ranks))
	leastMemory := t.ranks[0].Card.TotalMemory
	for rank, facts := range t.ranks {
		devices[rank] = facts.Device
		devices[rank].Group = c.Split.ColorOf(rank / t.PerTask)
		leastMemory = min(leastMemory, facts.Card.TotalMemory)
		t.memory.Initialization = max(t.memory.Initialization, facts.CommMemory)
	}
	var environment []string
	for _, entry := range os.Environ() {
		environment = append(environment, console.Clean(entry)) // which takes the token out
	}
	sizeLimit = c.SizeLimit(leastMemory)
	t.locked(func() {
		t.output = nccltests.NewOutput(c, t.stdout, time.Now)
		t.output.Begin(t.ranks[0].Card.LibraryVersion, devices, environment)
		t.output.Headings(sizeLimit)
	})
	if verdict.IsMock(devices[0].Model) {
		t.remark("MOCK: these figures are of a simulation, and say nothing of any GPU")
	}
	series, err = t.ranks[0].choose(c, smallestGroup)
	t.endIfRefused(err)
	return series, sizeLimit
}

// addRow times and prints a row, whose sizes are those of a group of so many ranks.
func (t *table) addRow(ctx context.Context, order rowOrder, ranks int, isReported bool) {
	byRank, err := t.rowBody.Try(ctx, order)
	t.endIfFailed(err)
	row := nccltests.Row{Shape: order.Case.ShapeOn(ranks)}
	for place := range row.Halves {
		measured := make([]nccltests.Measured, len(byRank))
		for rank, times := range byRank {
			measured[rank] = times.Halves[place]
		}
		row.Halves[place] = t.command.SumUp(row.Shape, measured)
		if isReported && len(t.mark.Figures) < settings.MaxSizes {
			t.mark.Figures = append(t.mark.Figures, t.figureOf(row, place))
		}
	}
	t.locked(func() { t.output.Add(row) })

	for rank, times := range byRank {
		t.memory.Buffers = max(t.memory.Buffers, times.BufferMemory)
		t.memory.Collective = max(t.memory.Collective, t.ranks[rank].Card.FreeMemory-times.FreeMemory)
		if times.IsUnregistered {
			t.remark(fmt.Sprintf("the library declined to register the buffers for -R %d, so the calls used plain ones", t.Method.Registration))
		}
		if times.Wrong != "" && t.firstWrong == "" {
			t.firstWrong = fmt.Sprintf("a call was wrong on rank %d (%s):\n%s", rank, t.ranks[rank].Device.Host, times.Wrong)
			t.wrongOrder = order
			t.decide(nccltests.StatusFailed)
			live.From(ctx).Found(verdict.Failed, t.firstWrong)
		}
	}
}

func (t *table) figureOf(row nccltests.Row, place int) report.Figure {
	half := row.Halves[place]
	figure := report.Figure{
		Backend: t.ranks[0].Backend, Ranks: row.Ranks, Call: row.Program.Call(), DType: nccltests.TypeNames[row.DType], Root: row.Root,
		InPlace: place == inPlace, Bytes: int64(row.Bytes()), Count: int64(row.Count),
		Mean: half.Time, Fastest: half.Fastest, Slowest: half.Slowest, AlgBW: half.AlgBW, BusBW: half.BusBW,
		Wrong: int64(half.Wrong), Mock: verdict.IsMock(t.ranks[0].Device.Model),
	}
	if row.Program.Kind().Reduces() {
		figure.Op = row.Op
	}
	iterations := cmp.Or(half.Iterations, &nccltests.Iterations{})
	figure.Median = iterations.Median
	figure.P99 = iterations.P99
	return figure
}

// judge ends the spec once the table is whole. It makes a wrong row again so that it fails on its ranks, and the culprit is sought.
func (t *table) judge(ctx context.Context) {
	totals := t.output.Totals
	switch {
	case t.firstWrong != "":
		again := t.wrongOrder
		again.IsStrict = true
		again.Job.Method.Checks = max(again.Job.Method.Checks, verify.Attempts)
		t.rowBody.Run(ctx, again)
		t.fail(nccltests.StatusFailed, t.firstWrong+"\nIt was right when it was made again")
	case t.command.IsTooSlow(totals):
		t.mark.TooSlow = true
		const format = "the mean bus bandwidth is %.6g GB/s, and must be at least 90%% of NCCL_TESTS_MIN_BW, which is %v. " +
			`"allcheck bench" can name a slow rank`
		t.fail(nccltests.StatusFailed, fmt.Sprintf(format, totals.MeanBandwidth(), *t.command.MinBandwidth))
	}
	t.decide(nccltests.StatusOK)
	if totals.Checked == 0 {
		ginkgo.Skip("the run verified nothing")
	}
}
