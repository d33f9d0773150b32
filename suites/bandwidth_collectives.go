package suites

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// timedRow is one line of a table. It gives bytes and not a count, so that it can be rerun on fewer ranks.
type timedRow struct {
	Step           verify.Step
	Bytes          int
	Warmups, Iters int
	// MostRanks is the size of the groups that make the call side by side, in a world that is larger.
	MostRanks int
	// IsStrict has a wrong result fail the body, which starts the search for a culprit.
	IsStrict bool
}

// stepOn returns the row's step, with the count that fills its bytes on so many ranks.
func (row timedRow) stepOn(ranks int) verify.Step {
	step := row.Step
	step.Count = row.Bytes / step.DType.Size() / step.Blocks(ranks)
	return step
}

// inPlace is the index, in a [perf.Row] and in [rowTimes], of the call in place. The one out of place comes first.
const inPlace = 1

// rowTimes is what one rank has measured of a row.
type rowTimes struct {
	Timings [2]verify.Timing
	// Ranks is how many made the call with it.
	Ranks int
	// Wrong describes the first wrong result, if any.
	Wrong string
	// NotTimed says why there are no timings, if there are none.
	NotTimed string
	// IsTooLarge means that the reason is a lack of memory, and LacksMode that it is the way in which the settings have the call made.
	IsTooLarge, LacksMode bool
}

// timeRow is the body that times a row.
func timeRow(r *Rank, row timedRow) (times rowTimes) {
	r.InGroups(row.MostRanks, func() {
		times = timeRowInWorld(r, row)
		times.Ranks = r.Size()
	})
	return times
}

func timeRowInWorld(r *Rank, row timedRow) rowTimes {
	step := row.stepOn(r.Size())
	if !r.Supports(step.Needs()...) {
		return rowTimes{NotTimed: fmt.Sprintf("the backend does not declare %v", step.Needs()), LacksMode: !r.Supports(step.Mode.Needs()...)}
	}
	var times rowTimes
	runner := newRunner(r)
	for place := range times.Timings {
		step.InPlace = place == inPlace
		timing, err := runner.TimeInMode(step, row.Warmups, row.Iters)
		times.Timings[place] = timing
		switch {
		case err == nil:
		case errors.Is(err, verify.ErrWrong) && timing.Each != nil && !row.IsStrict:
			times.Wrong = cmp.Or(times.Wrong, err.Error())
		case errors.Is(err, verify.ErrNotChecked):
			r.NotChecked(err.Error())
			times.NotTimed = err.Error()
		case errors.Is(err, ccl.ErrOutOfMemory):
			r.NotRun(fmt.Sprintf("timing %s: %v", step, err))
			times.NotTimed = err.Error()
			times.IsTooLarge = true
		case errors.Is(err, ccl.ErrUnsupported) && step.Mode != 0:
			times.NotTimed = err.Error()
			times.LacksMode = true
		default:
			r.Fail(err.Error())
		}
	}
	Expect(runner.Close()).To(Succeed())
	return times
}

// collectiveSpec times one of [settings.Timed], and prints its table as nccl-tests does.
func (b *bench) collectiveSpec(call string) {
	kind := verify.Kinds()[slices.Index(settings.Timed, call)]
	body := NewBody(b.world, timeRow, Needs(kind), Timed())
	endAsUnsupported := b.world.OnRanks(func(r *Rank) { r.Unsupported("no size of the call could be timed") }, Timed())

	It(call+" is right while it is timed, and fast enough", Label("call:"+call), b.measuringCall(call, func(m *measurement, limits *perf.Limits) {
		timer := &collectiveTimer{measurement: m, call: call, kind: kind, body: body, limits: limits}
		if wrong := timer.printTable(); wrong != nil {
			timer.failAsWrong(wrong)
		}
		if m.mark.Figures == nil {
			endAsUnsupported(m.ctx)
		}
		m.addChecks(limits.JudgePeak(m.mark.Figures)...)
	}))
}

// collectiveTimer is the measurement of one collective.
type collectiveTimer struct {
	*measurement
	call   string
	kind   ccl.Kind
	body   *Body[timedRow, rowTimes]
	limits *perf.Limits
	// groupSize is how many ranks make the call together with rank 0. It is known once a row has been run.
	groupSize int
}

// wrongRow is a row whose result was wrong on a rank.
type wrongRow struct {
	row         timedRow
	rank        int
	description string
}

// printTable times every row, prints it and adds it to the report. It returns the first row that was wrong, if any.
func (t *collectiveTimer) printTable() *wrongRow {
	var table *perf.Table
	var firstWrong *wrongRow
	for _, row := range t.rows() {
		figures, byRank := t.timeUntilFastEnough(row)
		if table == nil { // not before, since the first row ends the spec if the call is unsupported
			iters := fmt.Sprintf("warmup iters: %d iters: %d, each of them verified", row.Warmups, row.Iters)
			table = perf.NewTable(t.out, t.about(t.call)+"\n"+iters+t.describeWay(row))
		}
		if reason := byRank[0].NotTimed; reason != "" {
			perf.Comment(t.out, fmt.Sprintf("%10d  not timed: %s", row.Bytes, reason))
			t.noteUntimed(row, byRank)
			continue
		}
		t.addChecks(ledger.Sizes().Met())
		table.Add(figures)
		t.mark.Figures = append(t.mark.Figures, figures[:]...)
		rank := slices.IndexFunc(byRank, func(times rowTimes) bool { return times.Wrong != "" })
		if rank >= 0 && firstWrong == nil {
			firstWrong = &wrongRow{row: row, rank: rank, description: byRank[rank].Wrong}
			t.run.Found(verdict.Failed, fmt.Sprintf("a timed call was wrong on rank %d (%s):\n%s", rank, t.ranks[rank].Host, firstWrong.description))
		}
	}
	table.Close()
	return firstWrong
}

// noteUntimed tells the ledger of a row that did not fit in memory, or cannot be made as it was asked to. A row of a dtype or an op that the backend lacks was never there to time.
func (t *collectiveTimer) noteUntimed(row timedRow, byRank []rowTimes) {
	reason := byRank[0].NotTimed
	if byRank[0].LacksMode {
		t.addChecks(ledger.Sizes().NotChecked(fmt.Sprintf("%s was not timed in the mode %q: %s", t.call, row.Step.Mode, reason)))
	}
	if !byRank[0].IsTooLarge {
		return
	}
	t.addChecks(ledger.Sizes().NotChecked(fmt.Sprintf("%s of %d bytes was not timed: %s", t.call, row.Bytes, reason)))
	t.addChecks(t.limits.JudgeUntimed(t.unmeasuredFigure(row, 0), row.Bytes, reason)...)
}

// failAsWrong makes the row again, so that it fails on its ranks and the culprit is sought. The spec fails even if it is then right.
func (t *collectiveTimer) failAsWrong(wrong *wrongRow) {
	strict := wrong.row
	strict.IsStrict = true
	t.body.Run(t.ctx, strict)
	failInDriver(fmt.Sprintf("a timed call was wrong on rank %d (%s), and right when it was made again:\n%s",
		wrong.rank, t.ranks[wrong.rank].Host, wrong.description))
}

// timeUntilFastEnough gives a row that falls short more attempts, and returns its best figures and the last attempt's times.
// It stops at once for a wrong result, or a row that cannot be timed.
func (t *collectiveTimer) timeUntilFastEnough(row timedRow) (best perf.Row, byRank []rowTimes) {
	var checks [len(best)][]report.Entry
	for attempt := range perf.Attempts {
		byRank = t.body.Run(t.ctx, row)
		t.groupSize = byRank[0].Ranks
		// Of several groups, any one may have been unable to.
		if untimed := slices.IndexFunc(byRank, func(times rowTimes) bool { return times.NotTimed != "" }); untimed >= 0 {
			return best, byRank[untimed:]
		}
		isWrong := false
		for place := range best {
			figure := t.figureOf(row, place, byRank)
			isWrong = isWrong || figure.Wrong > 0
			improves := perf.Shortfalls(checks[place]) != nil && perf.Faster(figure, best[place])
			if attempt == 0 || figure.Wrong > 0 || improves {
				best[place] = figure
				checks[place] = t.limits.JudgeFigure(figure, row.Bytes)
			}
		}
		if isWrong || perf.Shortfalls(slices.Concat(checks[:]...)) == nil {
			break
		}
	}
	t.addChecks(slices.Concat(checks[:]...)...)
	return best, byRank
}

// unmeasuredFigure says what a row times, out of place or in place.
func (t *collectiveTimer) unmeasuredFigure(row timedRow, place int) report.Figure {
	const noRoot = -1 // as nccl-tests prints it
	ranks := t.groupSize
	step := row.stepOn(ranks)
	figure := report.Figure{
		Backend: t.ranks[0].Backend,
		Ranks:   ranks,
		Call:    t.call,
		DType:   settings.BenchDTypes[step.DType],
		Root:    noRoot,
		InPlace: place == inPlace,
		Bytes:   int64(step.Count * step.DType.Size() * step.Blocks(ranks)),
		Count:   int64(step.Count),
		Mock:    t.isMock,
	}
	if step.Kind.Reduces() {
		figure.Op = step.Op.String()
	}
	if step.Kind.HasRoot() {
		figure.Root = step.Root % ranks
	}
	return figure
}

// figureOf sums up the ranks' times for a row, out of place or in place.
func (t *collectiveTimer) figureOf(row timedRow, place int, byRank []rowTimes) report.Figure {
	figure := t.unmeasuredFigure(row, place)
	times := make([]perf.Times, len(byRank))
	for rank := range times {
		timing := byRank[rank].Timings[place]
		figure.Wrong += int64(timing.Wrong)
		times[rank] = perf.Times{Mean: timing.Mean, Each: timing.Each}
	}
	return perf.Measure(figure, times)
}
