package suites

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/settings"
)

const (
	copyBytesOnGPUs      = 32 << 20
	copyBytesWithoutGPUs = 1 << 20
	// timedCopies is how many copies a timing is made of. They are enough to include one that is slow only now and then.
	timedCopies = 16
)

// copyTurn is a rank's part in a turn. In each, at most one rank of a host makes its copies, so that none competes with another for a bus.
type copyTurn struct {
	// Call is one of [settings.Copies].
	Call string
	// FarEnds are where the rank's copies go, or for host-to-device come from.
	FarEnds []ccl.Location
	// Ranks is the size of the world that the turn was planned for.
	Ranks int
	Bytes int
}

// copySpec times one of [settings.Copies] on every rank, or between every two, and compares those with each other.
func (b *bench) copySpec(call string) {
	needs := []Requirement{Needs(ccl.Copy, ccl.HostMemory), Timed()}
	if call == settings.DeviceToDevice {
		needs = []Requirement{Needs(ccl.Copy, ccl.PeerMemory), MinRanks(2), Timed()}
	}
	body := NewBody(b.world, timeCopies, needs...)
	endAsUnsupported := b.world.OnRanks(func(r *Rank) { r.Unsupported("no two ranks see each other's device") }, needs...)

	It(call+" copies are right while they are timed, and fast enough", Label("call:"+call), b.measuringCall(call, func(m *measurement, limits *perf.Limits) {
		timer := &copyTimer{measurement: m, call: call, body: body, bytes: copyBytesWithoutGPUs, limits: limits}
		timer.peers = m.newPeers(timer.timeInTurns)
		timer.peers.Copy = call
		if m.onGPUs {
			timer.bytes = copyBytesOnGPUs
		}
		pairs := timer.pairs()
		if len(pairs) == 0 {
			endAsUnsupported(m.ctx)
		}
		timer.timeUntilFastEnough(pairs)
		comparison := timer.peers.Compare()

		m.recordPairs(call, timer.bytes, timer.peers)
		m.recordComparison(comparison)
		for _, pair := range pairs {
			m.addChecks(timer.judge(pair)...)
		}
	}))
}

// copyTimer is the measurement of one kind of copy.
type copyTimer struct {
	*measurement
	call   string
	body   *Body[copyTurn, []perf.Timing]
	bytes  int
	peers  *perf.Peers
	limits *perf.Limits
}

// pairs lists the copies to time. It leaves out two ranks on one GPU, and those of a launcher that shows each only its own.
func (t *copyTimer) pairs() []perf.Pair {
	ranksOn := map[string][]int{}
	for rank, about := range t.ranks {
		ranksOn[about.Host] = append(ranksOn[about.Host], rank)
	}
	var pairs []perf.Pair
	for from, source := range t.ranks {
		if t.call != settings.DeviceToDevice {
			pairs = append(pairs, perf.Pair{from, from})
			continue
		}
		for _, to := range ranksOn[source.Host] {
			if source.Location != t.ranks[to].Location && source.Neighbours > 1 {
				pairs = append(pairs, perf.Pair{from, to})
			}
		}
	}
	return pairs
}

// judge holds a pair's best time to the floors and the baseline.
func (t *copyTimer) judge(pair perf.Pair) []report.Entry {
	gbps := perf.GBps(t.bytes, t.peers.BestOf(pair))
	return t.limits.JudgeCopy(t.pairFigure(t.call, pair, gbps))
}

// timeUntilFastEnough gives more attempts to the pairs that fall short of a limit.
func (t *copyTimer) timeUntilFastEnough(pending []perf.Pair) {
	for range perf.Attempts {
		t.peers.Time(pending)
		pending = filtered(pending, func(pair perf.Pair) bool { return perf.Shortfalls(t.judge(pair)) != nil })
	}
}

// timeInTurns returns a timing for each of the pairs, which need not be disjoint.
func (t *copyTimer) timeInTurns(pairs []perf.Pair) []perf.Timing {
	times := map[perf.Pair]perf.Timing{}
	for waiting := pairs; len(waiting) > 0; {
		waiting = t.timeOneTurn(waiting, times)
	}
	return mapped(pairs, func(pair perf.Pair) perf.Timing { return times[pair] })
}

// timeOneTurn adds the times of the first rank of each host that has any copies among the pairs, and returns the other pairs.
func (t *copyTimer) timeOneTurn(pairs []perf.Pair, timeOf map[perf.Pair]perf.Timing) (waiting []perf.Pair) {
	turns := slices.Repeat([]copyTurn{{Call: t.call, Ranks: len(t.ranks), Bytes: t.bytes}}, len(t.ranks))
	copierOnHost := map[string]int{}
	pairsOfRank := map[int][]perf.Pair{}
	for _, pair := range pairs {
		from, to := pair[0], pair[1]
		host := t.ranks[from].Host
		if copier, isTaken := copierOnHost[host]; isTaken && copier != from {
			waiting = append(waiting, pair)
			continue
		}
		copierOnHost[host] = from
		farEnd := t.ranks[to].Location
		if from == to {
			farEnd = ccl.Host
		}
		turns[from].FarEnds = append(turns[from].FarEnds, farEnd)
		pairsOfRank[from] = append(pairsOfRank[from], pair)
	}
	for rank, times := range t.body.RunEach(t.ctx, turns) {
		for i, pair := range pairsOfRank[rank] {
			timeOf[pair] = times[i]
		}
	}
	return waiting
}

// timeCopies is the body that returns a timing for each of the rank's far ends.
func timeCopies(r *Rank, turn copyTurn) []perf.Timing {
	farEnds := turn.FarEnds
	// When a wrong copy is rerun on a subgroup, the rank whose turn it was must not be alone in trying.
	if turn.Ranks != r.Size() {
		farEnds = []ccl.Location{ccl.Host}
		if turn.Call == settings.DeviceToDevice {
			farEnds = []ccl.Location{ccl.Local}
		}
	}
	runner := newRunner(r)
	return mapped(farEnds, func(farEnd ccl.Location) perf.Timing {
		from, to := ccl.Local, farEnd
		if turn.Call == settings.HostToDevice {
			from, to = to, from
		}
		timing, err := runner.TimeCopy(from, to, turn.Bytes, timedCopies)
		Expect(err).NotTo(HaveOccurred())
		return perf.TimingOf(timing.Each)
	})
}
