package suites

import (
	"errors"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

// timedRow is one line of a table. It gives bytes and not a count, so that it can be rerun on fewer ranks.
type timedRow struct {
	Step  verify.Step
	Bytes int
	// IsStrict has a wrong result fail the body, which starts the search for a culprit.
	IsStrict bool
}

func (row timedRow) stepOn(ranks int) verify.Step {
	row.Step.Count = row.Bytes / row.Step.DType.Size() / row.Step.Blocks(ranks)
	return row.Step
}

// rowTimes are one rank's, out of place and in place.
type rowTimes struct {
	Timings [2]verify.Timing
	// Wrong describes the first wrong result, and NotTimed says why there are no timings.
	Wrong, NotTimed string
}

func timeRow(r *Rank, row timedRow) (times rowTimes) {
	step, setting := row.stepOn(r.Size()), perf.Setting(func(key string) string { return r.Seat().Settings[key] })
	if !r.Supports(step.Needs()...) {
		return rowTimes{NotTimed: fmt.Sprintf("the backend does not declare %v", step.Needs())}
	}
	runner := newRunner(r)
	for place := range times.Timings {
		var err error
		step.InPlace = place == 1
		times.Timings[place], err = runner.Time(step, setting.Number("bench.warmup-iters"), setting.Number("bench.iters"))
		switch {
		case err == nil:
		case errors.Is(err, verify.ErrWrong) && times.Timings[place].Each != nil && !row.IsStrict:
			if times.Wrong == "" {
				times.Wrong = err.Error()
			}
		case errors.Is(err, verify.ErrNotChecked):
			r.NotChecked(err.Error())
			times.NotTimed = err.Error()
		case errors.Is(err, ccl.ErrOutOfMemory):
			r.NotRun(fmt.Sprintf("timing %s: %v", step, err))
			times.NotTimed = err.Error()
		default:
			r.Fail(err.Error())
		}
	}
	Expect(runner.Close()).To(Succeed())
	return times
}

func (b *bandwidthBodies) collectiveSpec(call string) {
	kind := verify.Kinds()[slices.Index(settings.Timed, call)]
	body := NewBody(b.w, timeRow, Needs(kind), Timed())
	giveUp := b.w.OnRanks(func(r *Rank) { r.Unsupported("no size of the call could be timed") }, Timed())
	It(call+" is right while it is timed, and fast enough", b.measuring(func(m *measurement) {
		limits := m.limits(call)
		var table *perf.Table
		var wrong error
		var wrongRow timedRow
		for _, row := range m.rowsOf(kind, call) {
			figures, all := m.timeUntilFastEnough(body, row, call, limits)
			if table == nil { // only now is the call known to be supported
				table = perf.NewTable(m.out, m.about(call)+fmt.Sprintf("\nwarmup iters: %s iters: %s, each of them verified", b.w.Setting("bench.warmup-iters"), b.w.Setting("bench.iters")))
			}
			if all[0].NotTimed != "" {
				perf.Comment(m.out, fmt.Sprintf("%10d  not timed: %s", row.Bytes, all[0].NotTimed))
				continue
			}
			table.Add(figures)
			m.mark.Figures = append(m.mark.Figures, figures[:]...)
			if rank := slices.IndexFunc(all, func(t rowTimes) bool { return t.Wrong != "" }); rank >= 0 && wrong == nil {
				wrong, wrongRow = fmt.Errorf("rank %d (%s): %s", rank, m.ranks[rank].Host, all[rank].Wrong), row
			}
		}
		if table.Close(); wrong != nil {
			wrongRow.IsStrict = true
			body.Run(m.ctx, wrongRow)
			Expect(wrong).NotTo(HaveOccurred(), "a timed call was wrong, and right when it was made again")
		}
		if m.mark.Figures == nil {
			giveUp(m.ctx)
		}
		m.fallsShort(limits.PeakShortfall(m.mark.Figures))
		m.sayWhatTheBaselineLacks(call, limits)
	}))
}

// rowsOf gives the rows in the order that nccl-tests has them.
func (m *measurement) rowsOf(kind ccl.Kind, call string) (rows []timedRow) {
	chosen := func(key, name string) bool { return m.w.Setting(key) == settings.All || m.w.Setting(key) == name }
	roots, ops := []int{1}, []ccl.Op{ccl.Sum} // a send goes to the next rank
	if kind.HasRoot() && m.w.Setting("bench.root") == settings.All {
		roots = inRankOrder(len(m.ranks), func(rank int) []int { return []int{rank} })
	} else if kind.HasRoot() {
		roots = []int{perf.Setting(m.w.Setting).Number("bench.root") % len(m.ranks)}
	}
	if kind.Reduces() {
		ops = slices.DeleteFunc(ccl.Ops(), func(op ccl.Op) bool { return !chosen("bench.op", op.String()) })
	}
	for _, dtype := range slices.DeleteFunc(ccl.DTypes(), func(d ccl.DType) bool { return !chosen("bench.datatype", settings.BenchDTypes[d]) }) {
		for _, op := range ops {
			for _, root := range roots {
				for _, bytes := range perf.Sizes(m.w.Setting, call, m.onGPUs) {
					rows = append(rows, timedRow{Step: verify.Step{Kind: kind, DType: dtype, Op: op, Root: root}, Bytes: bytes})
				}
			}
		}
	}
	return rows
}

// timeUntilFastEnough gives a row that falls short more attempts, and keeps its best. It stops at once for a wrong result.
func (m *measurement) timeUntilFastEnough(body *Body[timedRow, rowTimes], row timedRow, call string, limits *perf.Limits) (best [2]report.Figure, all []rowTimes) {
	var shortfalls [2]string
	for attempt := 0; attempt == 0 || attempt < perf.Attempts && shortfalls != [2]string{} && best[0].Wrong+best[1].Wrong == 0; attempt++ {
		if all = body.Run(m.ctx, row); all[0].NotTimed != "" {
			return best, all
		}
		for place := range best {
			if f := m.figureOf(row, call, place, all); attempt == 0 || f.Wrong > 0 || shortfalls[place] != "" && perf.Faster(f, best[place]) {
				best[place], shortfalls[place] = f, limits.Shortfall(f, row.Bytes)
			}
		}
	}
	m.fallsShort(shortfalls[0])
	m.fallsShort(shortfalls[1])
	return best, all
}

func (m *measurement) figureOf(row timedRow, call string, place int, all []rowTimes) report.Figure {
	step := row.stepOn(len(all))
	f := report.Figure{
		Backend: m.ranks[0].Backend, Ranks: len(all), Call: call, DType: settings.BenchDTypes[step.DType], Root: -1, InPlace: place == 1,
		Bytes: int64(step.Count * step.DType.Size() * step.Blocks(len(all))), Count: int64(step.Count), Mock: m.isMock,
	}
	if step.Kind.Reduces() {
		f.Op = step.Op.String()
	}
	if step.Kind.HasRoot() {
		f.Root = step.Root
	}
	for _, times := range all {
		f.Wrong += int64(times.Timings[place].Wrong)
	}
	return perf.Measure(f, mapped(all, func(t rowTimes) perf.Times {
		return perf.Times{Mean: t.Timings[place].Mean, Each: t.Timings[place].Each}
	}))
}
