package suites

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/kv"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/timing"
	"github.com/allcheck/allcheck/internal/verdict"
)

const (
	pairBytesOnGPUs      = 32 << 20
	pairBytesWithoutGPUs = 64 << 10

	// The most rounds of pairs at each level. These cover every pair of 16 ranks, and of 128.
	quickPairRounds = 17
	fullPairRounds  = 129

	// A pair is timed in laps of pairIters calls, until it has made pairCalls or spent the timing's PairTime in them.
	// That many are all but sure to include a slow one, if one in three is.
	pairWarmups = 1
	pairIters   = 8
	pairCalls   = 40
)

// pairRound is disjoint pairs, to be timed side by side.
type pairRound struct {
	Pairs []perf.Pair
	// After has, by the index of a pair that must wait its turn, the index of the pair to wait for.
	After map[int]int
	// Ranks is the size of the world that the round was planned for.
	Ranks int
	Bytes int
}

// pairsSpec times an all-reduce on pairs of ranks. One slow rank slows a collective of all ranks alike, so only pairs can show which it is.
// Each rank is also timed alone, which tells them apart even if no two are fast.
func (b *bench) pairsSpec() {
	needs := []Requirement{Timed(), Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum})}
	body := NewBody(b.world, func(r *Rank, round pairRound) perf.Timing { return timePair(r, round, b.timing) }, needs...)
	requireTwoRanks := b.world.OnRanks(func(*Rank) {}, append(needs, MinRanks(2))...)

	It("each pair of ranks is as fast as its peers", b.measuring(func(m *measurement) {
		requireTwoRanks(m.ctx)
		comparison := (&pairTimer{measurement: m, body: body}).compareWithout(nil)
		b.pairsAreEven = comparison.Suspects == nil && comparison.Unblamed == ""
		if b.pairsAreEven && b.settings.Baseline == "" && b.settings.Expect.Bandwidth == nil {
			m.remark(verdict.NotChecked, m.notChecked, fmt.Sprintf(
				"at all-reduce, all %d ranks are equally fast, or equally slow: there is nothing to compare with. Set expect.bandwidth or baseline",
				len(m.ranks)))
		}
	}))
}

// pairTimer is the measurement of the pairs.
type pairTimer struct {
	*measurement
	body *Body[pairRound, perf.Timing]
}

// compareWithout compares the pairs that the culprits of wrong results, hangs and crashes have no part in, and records what it finds.
// If a new such failure ends the spec, it compares what is left as the spec unwinds, since that fault must not hide a slow rank.
func (t *pairTimer) compareWithout(culprits []report.Suspect) perf.Comparison {
	hasFailed := true
	defer func() {
		if more := t.run.Culprits(t.ranks[0].Backend, len(t.ranks)); hasFailed && len(more) > len(culprits) {
			t.compareWithout(more)
		}
	}()

	bytes := pairBytesWithoutGPUs
	if t.onGPUs {
		bytes = pairBytesOnGPUs
	}
	rounds := quickPairRounds
	if t.world.Full() {
		rounds = fullPairRounds
	}
	peers := t.newPeers(nil)
	peers.LeftOut = culprits
	peers.Measure = func(pairs []perf.Pair) []perf.Timing {
		byRank := t.body.Run(t.ctx, pairRound{Pairs: pairs, After: turnsOf(pairs, peers), Ranks: len(t.ranks), Bytes: bytes})
		return mapped(pairs, func(pair perf.Pair) perf.Timing {
			first, second := byRank[pair[0]], byRank[pair[1]]
			return perf.Timing{Usual: max(first.Usual, second.Usual), Mean: max(first.Mean, second.Mean)}
		})
	}

	for _, round := range perf.Rounds(peers.Hosts, rounds) {
		peers.Time(round)
	}
	peers.Time(perf.EachAlone(len(t.ranks)))
	comparison := peers.Compare()
	hasFailed = false
	t.recordPairs("all-reduce", bytes, peers)
	t.recordComparison(comparison)
	return comparison
}

// turnsOf returns a [pairRound.After] that keeps pairs which run on processors, and not on GPUs, from competing for those of a host.
func turnsOf(pairs []perf.Pair, peers *perf.Peers) map[int]int {
	if peers.OnGPUs {
		return nil
	}
	after := map[int]int{}
	lastOnHost := map[string]int{}
	for i, pair := range pairs {
		host := peers.Hosts[pair[0]]
		if earlier, isBusy := lastOnHost[host]; isBusy {
			after[i] = earlier
		}
		lastOnHost[host] = i
	}
	return after
}

// timePair is the body that times the rank's pair. It returns no time on a rank that is in none.
func timePair(r *Rank, round pairRound, times timing.Suites) perf.Timing {
	if round.Ranks != r.Size() { // a failure is being rerun on a subgroup, whose ranks must then all meet
		runner := newRunner(r)
		calls := timeLap(runner, round.Bytes)
		Expect(runner.Close()).To(Succeed())
		return perf.TimingOf(calls)
	}
	index := slices.IndexFunc(round.Pairs, func(pair perf.Pair) bool { return pair.Has(r.ID()) })
	if index < 0 {
		return perf.Timing{}
	}
	doneSignal := func(index int) string { return fmt.Sprint("done ", index) }
	// Each pair that ends is progress for all those that still wait their turn.
	for _, earlier := range round.pairsBefore(index) {
		await(r, doneSignal(earlier))
	}

	pair := joinPair(r, round.Pairs[index], index)
	runner := verify.NewRunner(pair, r.Seed())
	runner.Finding = r.Finding
	var calls []time.Duration
	for isEnough := false; !isEnough; {
		calls = append(calls, timeLap(runner, round.Bytes)...)
		spent := perf.Mean(calls) * time.Duration(len(calls))
		isEnough = len(calls) >= pairCalls || spent >= times.PairTime
		// The first rank decides for both.
		name := fmt.Sprintf("pair %d after %d calls", index, len(calls))
		if pair.comm.Rank == 0 {
			publish(r, name, isEnough)
		} else {
			isEnough = fetch[bool](r, name)[0]
		}
	}
	Expect(runner.Close()).To(Succeed())
	Expect(r.Device().Destroy(r.Context(), pair.comm)).To(Succeed())

	if pair.comm.Rank == 0 {
		signal(r, doneSignal(index))
	}
	return perf.TimingOf(calls)
}

// pairsBefore lists, in their order, the pairs that must end before the one with that index begins.
func (round pairRound) pairsBefore(index int) []int {
	var before []int
	for earlier, mustWait := round.After[index]; mustWait; earlier, mustWait = round.After[earlier] {
		before = append(before, earlier)
	}
	slices.Reverse(before)
	return before
}

// timeLap returns the times of a few all-reduces on the runner's communicator.
func timeLap(runner *verify.Runner, bytes int) []time.Duration {
	step := verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32, Count: bytes / ccl.Float32.Size(), InPlace: true}
	timed, err := runner.Time(step, pairWarmups, pairIters)
	Expect(err).NotTo(HaveOccurred())
	return timed.Each
}

// rankInPair is a rank whose world is a pair.
type rankInPair struct {
	*Rank
	comm  ccl.Comm
	store ccl.Store
}

func (p rankInPair) Comm() ccl.Comm   { return p.comm }
func (p rankInPair) Store() ccl.Store { return p.store }

// joinPair forms a communicator, which the caller destroys, for the pair that has that index in its round.
func joinPair(r *Rank, pair perf.Pair, index int) rankInPair {
	store := kv.WithPrefix(r.Store(), fmt.Sprint("pair ", index, "/"))
	members := slices.Compact(pair[:])
	comm, err := ccl.Join(r.Context(), r.Device(), store, "id", slices.Index(members, r.ID()), len(members))
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return rankInPair{Rank: r, comm: comm, store: store}
}
