package suites

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/settings"
)

const (
	copyBytesOnGPUs      = 32 << 20
	copyBytesWithoutGPUs = 1 << 20
	// timedCopies is how many copies a time is the median of.
	timedCopies = 5
)

// copyTurn has at most one rank of each host make its copies, so that none competes with another for a bus.
type copyTurn struct {
	// Call is one of [settings.Copies].
	Call string
	// FarEnds are, by rank, where its copies go, or for host-to-device come from.
	FarEnds map[int][]ccl.Location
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

	It(call+" copies are right while they are timed, and fast enough", b.measuring(func(m *measurement) {
		timer := &copyTimer{measurement: m, call: call, body: body, bytes: copyBytesWithoutGPUs, peers: m.newPeers(), limits: m.limitsOf(call)}
		if m.onGPUs {
			timer.bytes = copyBytesOnGPUs
		}
		pairs := timer.pairs()
		if len(pairs) == 0 {
			endAsUnsupported(m.ctx)
		}
		stillSlow := timer.timeUntilFastEnough(pairs)

		m.recordPairs(call, timer.bytes, timer.peers)
		m.recordComparison(timer.peers.CompareCopies(call))
		for _, pair := range stillSlow {
			m.addShortfall(timer.check(pair))
		}
		m.remarkOnUnmatched(call, timer.limits)
	}))
}

// copyTimer is the measurement of one kind of copy.
type copyTimer struct {
	*measurement
	call   string
	body   *Body[copyTurn, []time.Duration]
	bytes  int
	peers  *perf.Peers
	limits *perf.Limits
}

// pairs lists the copies to time. It leaves out two ranks on one GPU, and those of a launcher that shows each only its own.
func (t *copyTimer) pairs() []perf.Pair {
	var pairs []perf.Pair
	for from, source := range t.ranks {
		if t.call != settings.DeviceToDevice {
			pairs = append(pairs, perf.Pair{from, from})
			continue
		}
		for to, target := range t.ranks {
			if source.Host == target.Host && source.Location != target.Location && source.Neighbours > 1 {
				pairs = append(pairs, perf.Pair{from, to})
			}
		}
	}
	return pairs
}

// check holds a pair's best time to the floors and the baseline.
func (t *copyTimer) check(pair perf.Pair) error {
	gbps := perf.GBps(t.bytes, t.peers.Best[pair])
	return t.limits.CheckCopy(t.pairFigure(t.call, pair, gbps))
}

// timeUntilFastEnough gives more attempts to the pairs that fall short of a limit or of their peers, and returns those that still do.
func (t *copyTimer) timeUntilFastEnough(pending []perf.Pair) []perf.Pair {
	for range perf.Attempts {
		for waiting := pending; len(waiting) > 0; {
			waiting = t.timeOneTurn(waiting)
		}
		slowerThanPeers := t.peers.Slow()
		pending = filtered(pending, func(pair perf.Pair) bool { return t.check(pair) != nil || slices.Contains(slowerThanPeers, pair) })
	}
	return pending
}

// timeOneTurn times the copies of the first rank of each host that has any among the pairs, and returns the other pairs.
func (t *copyTimer) timeOneTurn(pairs []perf.Pair) (waiting []perf.Pair) {
	turn := copyTurn{Call: t.call, FarEnds: map[int][]ccl.Location{}, Ranks: len(t.ranks), Bytes: t.bytes}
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
		turn.FarEnds[from] = append(turn.FarEnds[from], farEnd)
		pairsOfRank[from] = append(pairsOfRank[from], pair)
	}
	for rank, times := range t.body.Run(t.ctx, turn) {
		for i, pair := range pairsOfRank[rank] {
			t.peers.Add(pair, times[i])
		}
	}
	return waiting
}

// timeCopies is the body that returns a time for each of the rank's far ends.
func timeCopies(r *Rank, turn copyTurn) []time.Duration {
	farEnds := turn.FarEnds[r.ID()]
	// When a wrong copy is rerun on a subgroup, the rank whose turn it was must not be alone in trying.
	if turn.Ranks != r.Size() {
		farEnds = []ccl.Location{ccl.Host}
		if turn.Call == settings.DeviceToDevice {
			farEnds = []ccl.Location{ccl.Local}
		}
	}
	runner := newRunner(r)
	return mapped(farEnds, func(farEnd ccl.Location) time.Duration {
		from, to := ccl.Local, farEnd
		if turn.Call == settings.HostToDevice {
			from, to = to, from
		}
		timing, err := runner.TimeCopy(from, to, turn.Bytes, timedCopies)
		Expect(err).NotTo(HaveOccurred())
		return perf.Percentile(timing.Each, 50)
	})
}
