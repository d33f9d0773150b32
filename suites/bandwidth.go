package suites

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
	"github.com/allcheck/allcheck/internal/verdict"
)

// bench is what the bandwidth specs of one world share.
type bench struct {
	world    *World
	settings *settings.Settings
	survey   *Body[struct{}, benchRank]
	// Only a body can leave a remark for the report, so the driver leaves its own through these.
	finding, notChecked *Body[string, struct{}]
	// pairsAreEven is true once the pairs have been compared, and none stood out.
	pairsAreEven bool
}

// benchRank is what the driver must know of a rank to label its figures.
type benchRank struct {
	Backend, Host, Device, UUID, Library string
	OnGPU                                bool
	Location                             ccl.Location
	// Neighbours counts the ranks, itself among them, that see the same GPUs.
	Neighbours int
}

// bandwidthSpecs time on the ranks and judge in the driver, which alone sees every rank's times.
func bandwidthSpecs(w *World, given *settings.Settings) {
	b := &bench{
		world:      w,
		settings:   given,
		survey:     NewBody(w, surveyRank, Timed()),
		finding:    NewBody(w, remarking((*Rank).Finding), Timed()),
		notChecked: NewBody(w, remarking((*Rank).NotChecked), Timed()),
	}
	isChosen := func(call string) bool { return given.Bench.Calls == nil || slices.Contains(given.Bench.Calls, call) }

	b.pairsSpec()
	for _, call := range filtered(settings.Timed, isChosen) {
		b.collectiveSpec(call)
	}
	for _, call := range filtered(settings.Copies, isChosen) {
		b.copySpec(call)
	}
}

func surveyRank(r *Rank, _ struct{}) benchRank {
	info := r.Device().Info()
	return benchRank{
		Backend:    r.Seat().Backend,
		Host:       r.Seat().Host,
		Device:     info.Name,
		UUID:       info.UUID,
		Library:    info.Library,
		OnGPU:      info.Hardware && !verdict.IsMock(info.Name),
		Location:   info.Location,
		Neighbours: r.Seat().LocalSize,
	}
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
			out:    live.Output(ctx),
		}
		var tables strings.Builder // for a run with no live output
		if m.out == nil {
			m.out = &tables
		}
		defer func() {
			AddReportEntry(report.MarkName, m.mark.Encode(), ReportEntryVisibilityNever)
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

// addShortfall takes the result of a check of speed. One that has failed will fail the spec when all is measured.
func (m *measurement) addShortfall(shortfall error) {
	if shortfall != nil {
		m.shortfalls = append(m.shortfalls, shortfall)
	}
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

func (m *measurement) limitsOf(call string) *perf.Limits {
	limits, err := perf.LimitsOf(m.settings, call, m.onGPUs)
	Expect(err).NotTo(HaveOccurred())
	return limits
}

func (m *measurement) remarkOnUnmatched(call string, limits *perf.Limits) {
	if unmatched := limits.Unmatched(); unmatched > 0 {
		text := fmt.Sprintf("the baseline lacks %d of the figures for %s on %d ranks", unmatched, call, len(m.ranks))
		m.remark(verdict.NotChecked, m.notChecked, text)
	}
}

func (m *measurement) newPeers() *perf.Peers {
	hosts := mapped(m.ranks, func(rank benchRank) string { return rank.Host })
	return &perf.Peers{Hosts: hosts, OnGPUs: m.onGPUs}
}

// recordComparison adds the suspects to the report, with their GPUs, and counts each as a shortfall.
func (m *measurement) recordComparison(comparison perf.Comparison) {
	for _, suspect := range comparison.Suspects {
		if suspect.Kind != report.BadHost {
			suspect.GPU = m.ranks[suspect.Rank].UUID
		}
		if suspect.Peer != nil {
			suspect.Peer.GPU = m.ranks[suspect.Peer.Rank].UUID
		}
		m.mark.Suspects = append(m.mark.Suspects, suspect)
		m.addShortfall(perf.ShortfallOf(suspect))
	}
	if comparison.Unblamed != "" {
		m.remark(verdict.Finding, m.finding, comparison.Unblamed)
	}
}

// recordPairs adds each pair's best bandwidth to the report, and prints them.
func (m *measurement) recordPairs(call string, bytes int, peers *perf.Peers) {
	for pair, took := range peers.Best {
		m.mark.Pairs = append(m.mark.Pairs, m.pairFigure(call, pair, perf.GBps(bytes, took)))
	}
	slices.SortFunc(m.mark.Pairs, func(a, b report.Pair) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	perf.PrintPairs(m.out, m.about(fmt.Sprintf("%s of %d bytes", call, bytes)), m.mark.Pairs)
}

func (m *measurement) pairFigure(call string, pair perf.Pair, gbps float64) report.Pair {
	from, to := pair[0], pair[1]
	return report.Pair{
		Backend: m.ranks[0].Backend, Ranks: len(m.ranks), What: call, Mock: m.isMock, GBps: gbps,
		From: from, To: to, FromHost: m.ranks[from].Host, ToHost: m.ranks[to].Host,
	}
}
