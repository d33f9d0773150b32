package suites

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/perf"
)

// copyTurn has at most one rank of each host make its copies, so that none competes with another for a bus.
type copyTurn struct {
	// Targets are, by rank, where its copies go, or for host-to-device come from.
	Targets      map[int][]ccl.Location
	Ranks, Bytes int
}

func (b *bandwidthBodies) copySpec(call string) {
	needs := []Requirement{Needs(ccl.Copy, ccl.HostMemory), Timed()}
	if call == "device-to-device" {
		needs = []Requirement{Needs(ccl.Copy, ccl.PeerMemory), MinRanks(2), Timed()}
	}
	body := NewBody(b.w, func(r *Rank, turn copyTurn) []time.Duration { return timeCopies(r, call, turn) }, needs...)
	giveUp := b.w.OnRanks(func(r *Rank) { r.Unsupported("no two ranks see each other's device") }, needs...)
	It(call+" copies are right while they are timed, and fast enough", b.measuring(func(m *measurement) {
		peers, limits, bytes := m.peers(), m.limits(call), 1<<20
		if m.onGPUs {
			bytes = 32 << 20
		}
		shortfall := func(pair perf.Pair) string {
			return limits.CopyShortfall(m.pairFigure(call, pair, perf.GBps(bytes, peers.Best[pair])))
		}
		pending := m.copyPairs(call)
		if pending == nil {
			giveUp(m.ctx)
		}
		for attempt := 0; attempt < perf.Attempts && len(pending) > 0; attempt++ {
			m.timeInTurns(body, pending, bytes, peers)
			slow := peers.Slow()
			pending = slices.DeleteFunc(pending, func(pair perf.Pair) bool { return shortfall(pair) == "" && !slices.Contains(slow, pair) })
		}
		m.recordPairs(call, bytes, peers)
		m.accuse(peers.JudgeCopies(call))
		for _, pair := range pending {
			m.fallsShort(shortfall(pair))
		}
		m.sayWhatTheBaselineLacks(call, limits)
	}))
}

// copyPairs leaves out two ranks on one GPU, and those of a launcher that shows each only its own.
func (m *measurement) copyPairs(call string) (pairs []perf.Pair) {
	for from, source := range m.ranks {
		if call != "device-to-device" {
			pairs = append(pairs, perf.Pair{from, from})
			continue
		}
		for to, target := range m.ranks {
			if source.Host == target.Host && source.Location != target.Location && source.Neighbours > 1 {
				pairs = append(pairs, perf.Pair{from, to})
			}
		}
	}
	return pairs
}

func (m *measurement) timeInTurns(body *Body[copyTurn, []time.Duration], pairs []perf.Pair, bytes int, peers *perf.Peers) {
	for len(pairs) > 0 {
		turn, turnOf := copyTurn{map[int][]ccl.Location{}, len(m.ranks), bytes}, map[string]int{}
		var now, later []perf.Pair
		for _, pair := range pairs {
			host, target := m.ranks[pair[0]].Host, m.ranks[pair[1]].Location
			if rank, isTaken := turnOf[host]; isTaken && rank != pair[0] {
				later = append(later, pair)
				continue
			}
			if pair[0] == pair[1] {
				target = ccl.Host
			}
			now, turnOf[host], turn.Targets[pair[0]] = append(now, pair), pair[0], append(turn.Targets[pair[0]], target)
		}
		times := body.Run(m.ctx, turn)
		for _, pair := range now {
			peers.Add(pair, times[pair[0]][0])
			times[pair[0]] = times[pair[0]][1:]
		}
		pairs = later
	}
}

func timeCopies(r *Rank, call string, turn copyTurn) []time.Duration {
	const copies = 5
	runner, targets := newRunner(r), turn.Targets[r.ID()]
	if turn.Ranks != r.Size() { // a wrong copy is being rerun on a subgroup, where the rank whose turn it was must not be alone in trying
		if targets = []ccl.Location{ccl.Host}; call == "device-to-device" {
			targets = []ccl.Location{ccl.Local}
		}
	}
	return mapped(targets, func(other ccl.Location) time.Duration {
		from, to := ccl.Local, other
		if call == "host-to-device" {
			from, to = to, from
		}
		timing, err := runner.TimeCopy(from, to, turn.Bytes, copies)
		if err != nil {
			r.Fail(err.Error())
		}
		return perf.Percentile(timing.Each, 50)
	})
}
