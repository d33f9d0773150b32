package suites

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/fabric"
	"github.com/allcheck/allcheck/internal/ledger"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

// bench is what the bandwidth specs of one world share.
type bench struct {
	world    *World
	settings *settings.Settings
	timing   timing.Suites
	survey   *Body[struct{}, benchRank]
	// Only a body can leave a remark for the report, so the driver leaves its own through these.
	finding, notChecked *Body[string, struct{}]
	// groups is what the comparison of groups has found, if that has been made.
	groups fabric.Outcome
	// pairsAreEven is true once the pairs have been compared, and none stood out.
	pairsAreEven bool
}

// benchRank is what the driver must know of a rank to label its figures.
type benchRank struct {
	// Machine is the name of its host. So is Host, unless the mock has a fabric.
	Machine, Host string

	Backend, Device, UUID, Library string
	OnGPU                          bool
	Location                       ccl.Location
	// Neighbours counts the ranks, itself among them, that see the same GPUs.
	Neighbours int
	// Service is the rank's way to a service in the driver that does its device's work, or "". ToService is how long a round trip there takes.
	Service   string
	ToService time.Duration
}

// bandwidthSpecs time on the ranks and judge in the driver, which alone sees every rank's times.
func bandwidthSpecs(w *World, given *settings.Settings, times timing.Suites) {
	b := &bench{
		timing:     times,
		world:      w,
		settings:   given,
		survey:     NewBody(w, func(r *Rank, _ struct{}) benchRank { return surveyRank(r, given) }, Timed()),
		finding:    NewBody(w, remarking((*Rank).Finding), Timed()),
		notChecked: NewBody(w, remarking((*Rank).NotChecked), Timed()),
	}
	isChosen := func(call string) bool { return given.Bench.Calls == nil || slices.Contains(given.Bench.Calls, call) }

	b.groupsSpec()
	b.pairsSpec()
	for _, call := range filtered(settings.Timed, isChosen) {
		b.collectiveSpec(call)
	}
	for _, call := range filtered(settings.Copies, isChosen) {
		b.copySpec(call)
	}
}

func surveyRank(r *Rank, given *settings.Settings) benchRank {
	mock, _ := mockPlace(r, given)
	info := r.Device().Info()
	return benchRank{
		Backend:    r.Seat().Backend,
		Machine:    r.Seat().Host,
		Host:       cmp.Or(mock.Host, r.Seat().Host),
		Device:     info.Name,
		UUID:       info.UUID,
		Library:    info.Library,
		OnGPU:      isOnGPU(r),
		Location:   info.Location,
		Neighbours: r.Seat().LocalSize,
		Service:    r.Seat().Service,
		ToService:  timeToService(r),
	}
}

// addMark hands the driver what a spec has found besides its outcome.
func addMark(mark report.Mark) {
	AddReportEntry(report.MarkName, mark.Encode(), ReportEntryVisibilityNever)
}

// remarking makes a body that leaves its input as a remark.
func remarking(remark func(*Rank, string)) func(*Rank, string) struct{} {
	return func(r *Rank, text string) struct{} {
		remark(r, text)
		return struct{}{}
	}
}

// measurement is one bandwidth spec as it runs in the driver.
type measurement struct {
	*bench
	ctx            SpecContext
	run            live.Run
	ranks          []benchRank
	onGPUs, isMock bool
	// out takes the tables.
	out io.Writer
	// mark is what the report is told.
	mark report.Mark
	// shortfalls say what has been too slow.
	shortfalls []error
}

// measuring returns a spec's function. It gives the report what measure has found, however that ends,
// and then fails the spec if anything was too slow.
func (b *bench) measuring(measure func(*measurement)) func(SpecContext) {
	return func(ctx SpecContext) {
		ranks := b.survey.Run(ctx, struct{}{})
		m := &measurement{
			bench:  b,
			ctx:    ctx,
			ranks:  ranks,
			onGPUs: ranks[0].OnGPU,
			isMock: verdict.IsMock(ranks[0].Device),
			run:    live.From(ctx),
			out:    live.From(ctx).Output,
		}
		var tables strings.Builder // for a run with no live output
		if m.out == nil {
			m.out = &tables
		}
		defer func() {
			addMark(m.mark)
			if tables.Len() > 0 {
				AddReportEntry("figures", "\n"+tables.String())
			}
		}()
		measure(m)
		if len(m.shortfalls) > 0 {
			m.failAsTooSlow()
		}
	}
}

// addShortfall takes something that is too slow, which will fail the spec when all is measured. The first goes into the ledger at once.
func (m *measurement) addShortfall(shortfall error) {
	m.shortfalls = append(m.shortfalls, shortfall)
	if len(m.shortfalls) == 1 {
		m.run.Found(verdict.TooSlow, perf.TooSlow(m.shortfalls).Error())
	}
}

// addChecks takes what has been found of things that the user asked for.
func (m *measurement) addChecks(checks ...report.Entry) {
	for _, check := range checks {
		isAlike := func(other report.Entry) bool { return other.Ask == check.Ask && other.State == check.State }
		if !slices.ContainsFunc(m.mark.Checks, isAlike) {
			m.mark.Checks = append(m.mark.Checks, check)
		}
	}
	for _, shortfall := range perf.Shortfalls(checks) {
		m.addShortfall(shortfall)
	}
}

// measuringCall is [bench.measuring] for a spec that times one call, and holds it to its limits.
// However the spec ends, a limit that nothing was held against is not checked.
func (b *bench) measuringCall(call string, measure func(*measurement, *perf.Limits)) func(SpecContext) {
	return b.measuring(func(m *measurement) {
		limits := perf.LimitsOf(m.settings, m.run.Baseline, call, m.onGPUs)
		m.mark.Attempted = []report.Ask{ledger.Timing(call).Ask, ledger.Sizes().Ask}
		defer func() {
			if len(m.ranks) > 1 {
				world := fmt.Sprintf("%s with %d ranks", m.ranks[0].Backend, len(m.ranks))
				m.addChecks(limits.JudgeGaps(m.mark.Checks, world)...)
			}
		}()
		measure(m, limits)
		m.addChecks(ledger.Timing(call).Met())
		m.remarkOnUnmatched(call, limits)
	})
}

func (m *measurement) failAsTooSlow() {
	m.mark.TooSlow = true
	if m.pairsAreEven && m.mark.Suspects == nil {
		m.mark.Unblamed = "no pair of ranks is slower than its peers, so what is slow is common to all"
	}
	failInDriver(perf.TooSlow(m.shortfalls).Error())
}

// failInDriver fails the spec through the harness's fail handler. Ginkgo's own Fail would not heed known-failures.
func failInDriver(message string) { Default.(*WithT).Fail(message, 1) }

// about returns the heading of a table.
func (m *measurement) about(what string) string {
	first := m.ranks[0]
	text := fmt.Sprintf("%s on %s, nRanks %d: %s; %s", what, first.Backend, len(m.ranks), first.Library, first.Device)
	if m.isMock {
		text += "\nMOCK: these figures are of a simulation, and say nothing of any GPU"
	}
	return console.Clean(text)
}

// remark puts a text that fails nothing below the table, and has the body put it in the report.
func (m *measurement) remark(kind verdict.RemarkKind, body *Body[string, struct{}], text string) {
	perf.Comment(m.out, console.Clean(fmt.Sprintf("%s: %s", kind, text)))
	body.Run(m.ctx, text)
}

func (m *measurement) remarkOnUnmatched(call string, limits *perf.Limits) {
	if unmatched := limits.Unmatched(); unmatched > 0 {
		text := fmt.Sprintf("the baseline lacks %d of the figures for %s on %d ranks", unmatched, call, len(m.ranks))
		m.remark(verdict.NotChecked, m.notChecked, text)
	}
}
