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
)

const (
	pairBytesOnGPUs      = 32 << 20
	pairBytesWithoutGPUs = 64 << 10

	// The most rounds of pairs at each level. These cover every pair of 16 ranks, and of 128.
	quickPairRounds = 17
	fullPairRounds  = 129

	pairWarmups = 1
	pairIters   = 8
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
func (b *bench) pairsSpec() {
	body := NewBody(b.world, timePair, Timed(), MinRanks(2), Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum}))

	It("each pair of ranks is as fast as its peers", b.measuring(func(m *measurement) {
		bytes := pairBytesWithoutGPUs
		if m.onGPUs {
			bytes = pairBytesOnGPUs
		}
		rounds := quickPairRounds
		if b.world.Full() {
			rounds = fullPairRounds
		}
		peers := m.newPeers()
		measure := func(pairs []perf.Pair) {
			times := body.Run(m.ctx, pairRound{Pairs: pairs, After: turnsOf(pairs, peers), Ranks: len(m.ranks), Bytes: bytes})
			for _, pair := range pairs {
				peers.Add(pair, max(times[pair[0]], times[pair[1]]))
			}
		}

		for _, round := range perf.Rounds(peers.Hosts, rounds) {
			measure(round)
		}
		comparison := peers.Isolate(measure)
		m.recordPairs("all-reduce", bytes, peers)
		m.recordComparison(comparison)
		b.pairsAreEven = len(m.ranks) > 2 && comparison.Suspects == nil && comparison.Unblamed == ""
	}))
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

// timePair is the body that times the rank's pair. It returns 0 on a rank that is in none.
func timePair(r *Rank, round pairRound) time.Duration {
	if round.Ranks != r.Size() { // a wrong result is being rerun on a subgroup, which gets pairs of its own
		onOneHost := make([]string, r.Size())
		round.Pairs = perf.Rounds(onOneHost, 1)[0]
		round.After = nil
	}
	index := slices.IndexFunc(round.Pairs, func(pair perf.Pair) bool { return pair.Has(r.ID()) })
	if index < 0 {
		return 0
	}
	doneSignal := func(index int) string { return fmt.Sprint("done ", index) }
	if earlier, mustWait := round.After[index]; mustWait {
		await(r, doneSignal(earlier))
	}

	pair := joinPair(r, round.Pairs[index], index)
	runner := verify.NewRunner(pair, r.Seed())
	runner.Finding = r.Finding
	step := verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32, Count: round.Bytes / ccl.Float32.Size(), InPlace: true}
	timing, err := runner.Time(step, pairWarmups, pairIters)
	Expect(err).NotTo(HaveOccurred())
	Expect(runner.Close()).To(Succeed())
	Expect(r.Device().Destroy(r.Context(), pair.comm)).To(Succeed())

	if pair.comm.Rank == 0 {
		signal(r, doneSignal(index))
	}
	return perf.Percentile(timing.Each, 25)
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
	comm, err := ccl.Join(r.Context(), r.Device(), store, "id", slices.Index(pair[:], r.ID()), len(pair))
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return rankInPair{Rank: r, comm: comm, store: store}
}
