package suites

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

func (m *measurement) newPeers(measure func([]perf.Pair) []perf.Timing) *perf.Peers {
	peers := &perf.Peers{Hosts: mapped(m.ranks, func(rank benchRank) string { return rank.Host }), OnGPUs: m.onGPUs, Measure: measure}
	if slices.ContainsFunc(m.ranks, func(rank benchRank) bool { return rank.Service != m.ranks[0].Service }) {
		// A timed call, with its events, makes a few round trips to the service, and the ranks of the driver's own task make them sooner.
		const roundTrips = 8
		peers.Slack = roundTrips * slices.Max(mapped(m.ranks, func(rank benchRank) time.Duration { return rank.ToService }))
	}
	return peers
}

// accuse adds a suspect to the report, with its GPUs, and counts it as a shortfall.
func (m *measurement) accuse(suspect report.Suspect, shortfallOf func(report.Suspect) error) {
	if suspect.Kind == report.BadRank || suspect.Kind == report.BadLink {
		suspect.GPU = m.ranks[suspect.Rank].UUID
	}
	if suspect.Peer != nil {
		suspect.Peer.GPU = m.ranks[suspect.Peer.Rank].UUID
	}
	m.mark.Suspects = append(m.mark.Suspects, suspect)
	m.addShortfall(shortfallOf(suspect))
}

// recordComparison accuses the suspects, and remarks on what is slow besides.
func (m *measurement) recordComparison(comparison perf.Comparison) {
	for _, suspect := range comparison.Suspects {
		m.accuse(suspect, perf.ShortfallOf)
	}
	if comparison.Unblamed != "" {
		m.remark(verdict.Finding, m.finding, comparison.Unblamed)
	}
}

// recordPairs adds each pair's best bandwidth to the report, and prints them.
func (m *measurement) recordPairs(call string, bytes int, peers *perf.Peers) {
	for pair, took := range peers.Best() {
		if pair[0] != pair[1] || peers.Copy != "" { // a collective of one rank moves nothing between GPUs
			m.mark.Pairs = append(m.mark.Pairs, m.pairFigure(call, pair, perf.GBps(bytes, took)))
		}
	}
	if m.mark.Pairs == nil {
		return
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

func timeToService(r *Rank) time.Duration {
	if r.Seat().Service == "" {
		return 0
	}
	name := fmt.Sprint("round trip ", r.ID())
	signal(r, name)
	times := make([]time.Duration, 9)
	for i := range times {
		began := time.Now()
		await(r, name)
		times[i] = time.Since(began)
	}
	return perf.Percentile(times, 25)
}
