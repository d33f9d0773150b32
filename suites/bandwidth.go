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

// benchRank is what the driver must know of a rank to label its figures.
type benchRank struct {
	Backend, Host, Device, UUID, Library string
	OnGPU                                bool
	Location                             ccl.Location
	// Neighbours counts the ranks, itself among them, that see the same GPUs.
	Neighbours int
}

// bandwidthBodies are those that all of a world's bandwidth specs use.
type bandwidthBodies struct {
	w      *World
	survey *Body[struct{}, benchRank]
	remark *Body[verdict.Remark, struct{}]
	// pairsAreEven is true once the pairs have been compared, and none stood out.
	pairsAreEven bool
}

func bandwidthSpecs(w *World) {
	b := &bandwidthBodies{w: w}
	b.survey = NewBody(w, func(r *Rank, _ struct{}) benchRank {
		info, seat := r.Device().Info(), r.Seat()
		return benchRank{
			Backend: seat.Backend, Host: seat.Host, Device: info.Name, UUID: info.UUID, Library: info.Library,
			OnGPU: info.Hardware && !verdict.IsMock(info.Name), Location: info.Location, Neighbours: seat.LocalSize,
		}
	}, Timed())
	b.remark = NewBody(w, func(r *Rank, remark verdict.Remark) struct{} {
		map[verdict.RemarkKind]func(string){verdict.Finding: r.Finding, verdict.NotChecked: r.NotChecked}[remark.Kind](remark.Text)
		return struct{}{}
	}, Timed())
	b.pairsSpec()
	for _, call := range slices.Concat(settings.Timed, settings.Copies) {
		switch chosen := w.Setting("bench.calls"); {
		case chosen != settings.Auto && !slices.Contains(strings.Split(chosen, ","), call):
		case slices.Contains(settings.Timed, call):
			b.collectiveSpec(call)
		default:
			b.copySpec(call)
		}
	}
}

// measurement is one bandwidth spec as it runs in the driver.
type measurement struct {
	*bandwidthBodies
	ctx            SpecContext
	ranks          []benchRank
	onGPUs, isMock bool
	out            io.Writer
	mark           report.Mark
	shortfalls     []string
}

// measuring gives the report what measure has found, however that ends, and then fails the spec if anything was too slow.
func (b *bandwidthBodies) measuring(measure func(*measurement)) func(SpecContext) {
	return func(ctx SpecContext) {
		var text strings.Builder
		m := &measurement{bandwidthBodies: b, ctx: ctx, ranks: b.survey.Run(ctx, struct{}{}), out: cmp.Or[io.Writer](live.Output(ctx), &text)}
		m.onGPUs, m.isMock = m.ranks[0].OnGPU, verdict.IsMock(m.ranks[0].Device)
		defer func() {
			AddReportEntry(report.MarkName, m.mark.Encode(), ReportEntryVisibilityNever)
			if text.Len() > 0 {
				AddReportEntry("figures", "\n"+text.String())
			}
		}()
		measure(m)
		if m.shortfalls == nil {
			return
		}
		if m.mark.TooSlow = true; b.pairsAreEven && m.mark.Suspects == nil {
			m.mark.Unblamed = "no pair of ranks is slower than its peers, so what is slow is common to all"
		}
		const shown = 12
		if more := len(m.shortfalls) - shown; more > 0 {
			m.shortfalls = append(m.shortfalls[:shown], fmt.Sprintf("and %d more", more))
		}
		Default.(*WithT).Fail("correct, but too slow:\n  " + strings.Join(m.shortfalls, "\n  ")) // Ginkgo's Fail would not heed known-failures
	}
}

// about is the heading of a table.
func (m *measurement) about(what string) string {
	first := m.ranks[0]
	text := fmt.Sprintf("%s on %s, nRanks %d: %s; %s", what, first.Backend, len(m.ranks), first.Library, first.Device)
	if m.isMock {
		text += "\nMOCK: these figures are of a simulation, and say nothing of any GPU"
	}
	return console.Clean(text)
}

func (m *measurement) say(kind verdict.RemarkKind, text string) {
	perf.Comment(m.out, console.Clean(fmt.Sprintf("%s: %s", kind, text)))
	m.remark.Run(m.ctx, verdict.Remark{Kind: kind, Text: text})
}

func (m *measurement) fallsShort(shortfall string) {
	if shortfall != "" {
		m.shortfalls = append(m.shortfalls, shortfall)
	}
}

func (m *measurement) limits(call string) *perf.Limits {
	limits, err := perf.LimitsOf(m.w.Setting, call, m.onGPUs)
	Expect(err).NotTo(HaveOccurred(), "the baseline")
	return limits
}

func (m *measurement) sayWhatTheBaselineLacks(call string, limits *perf.Limits) {
	if limits.Unmatched > 0 {
		m.say(verdict.NotChecked, fmt.Sprintf("the baseline lacks %d of the figures for %s on %d ranks", limits.Unmatched, call, len(m.ranks)))
	}
}

func (m *measurement) peers() *perf.Peers {
	return &perf.Peers{Hosts: mapped(m.ranks, func(r benchRank) string { return r.Host }), OnGPUs: m.onGPUs}
}

// accuse takes what a comparison of peers has found.
func (m *measurement) accuse(suspects []report.Suspect, unblamed string) {
	for _, suspect := range suspects {
		if suspect.Kind != report.BadHost {
			suspect.GPU = m.ranks[suspect.Rank].UUID
		}
		if suspect.Peer != nil {
			suspect.Peer.GPU = m.ranks[suspect.Peer.Rank].UUID
		}
		m.mark.Suspects = append(m.mark.Suspects, suspect)
		m.fallsShort(fmt.Sprintf("%s is %s", suspect, suspect.Evidence[0]))
	}
	if unblamed != "" {
		m.say(verdict.Finding, unblamed)
	}
}

// recordPairs adds each pair's best bandwidth to the report, and prints their range.
func (m *measurement) recordPairs(what string, bytes int, peers *perf.Peers) {
	for pair, took := range peers.Best {
		m.mark.Pairs = append(m.mark.Pairs, m.pairFigure(what, pair, perf.GBps(bytes, took)))
	}
	slices.SortFunc(m.mark.Pairs, func(a, b report.Pair) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	perf.PrintPairs(m.out, m.about(fmt.Sprintf("%s of %d bytes", what, bytes)), m.mark.Pairs)
}

func (m *measurement) pairFigure(what string, pair perf.Pair, gbps float64) report.Pair {
	return report.Pair{
		Backend: m.ranks[0].Backend, Ranks: len(m.ranks), What: what, Mock: m.isMock, GBps: gbps,
		From: pair[0], To: pair[1], FromHost: m.ranks[pair[0]].Host, ToHost: m.ranks[pair[1]].Host,
	}
}
