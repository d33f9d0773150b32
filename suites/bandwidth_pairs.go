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

// pairRound is disjoint pairs of a world of so many ranks, to be timed side by side.
type pairRound struct {
	Pairs        []perf.Pair
	Ranks, Bytes int
	// After has, for a pair that must wait its turn, the pair to wait for.
	After map[int]int
}

// turnsOf keeps pairs that run on processors, and not on GPUs, from competing for those of a host.
func turnsOf(pairs []perf.Pair, peers *perf.Peers) map[int]int {
	after, last := map[int]int{}, map[string]int{}
	for i := 0; i < len(pairs) && !peers.OnGPUs; i++ {
		host := peers.Hosts[pairs[i][0]]
		if earlier, isBusy := last[host]; isBusy {
			after[i] = earlier
		}
		last[host] = i
	}
	return after
}

// One slow rank slows a collective of all ranks alike, so only pairs can show which it is.
func (b *bandwidthBodies) pairsSpec() {
	body := NewBody(b.w, timePair, Timed(), MinRanks(2), Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum}))
	It("each pair of ranks is as fast as its peers", b.measuring(func(m *measurement) {
		peers, bytes, rounds := m.peers(), 64<<10, 17
		if m.onGPUs {
			bytes = 32 << 20
		}
		if b.w.Full() {
			rounds = 129
		}
		measure := func(pairs []perf.Pair) {
			times := body.Run(m.ctx, pairRound{pairs, len(m.ranks), bytes, turnsOf(pairs, peers)})
			for _, pair := range pairs {
				peers.Add(pair, max(times[pair[0]], times[pair[1]]))
			}
		}
		for _, round := range perf.Rounds(peers.Hosts, rounds) {
			measure(round)
		}
		suspects, unblamed := peers.Isolate(measure)
		m.recordPairs("all-reduce", bytes, peers)
		m.accuse(suspects, unblamed)
		b.pairsAreEven = suspects == nil && unblamed == "" && len(m.ranks) > 2
	}))
}

func timePair(r *Rank, round pairRound) time.Duration {
	if round.Ranks != r.Size() { // a wrong result is being rerun on a subgroup
		round.Pairs, round.After = perf.Rounds(make([]string, r.Size()), 1)[0], nil
	}
	at := slices.IndexFunc(round.Pairs, func(pair perf.Pair) bool { return slices.Contains(pair[:], r.ID()) })
	if at < 0 {
		return 0
	}
	if earlier, waits := round.After[at]; waits {
		Expect(r.Store().Get(r.Context(), fmt.Sprint("done ", earlier))).Error().NotTo(HaveOccurred())
	}
	pair := inPair{Rank: r, store: kv.WithPrefix(r.Store(), fmt.Sprint("pair ", at, "/"))}
	var err error
	pair.comm, err = ccl.Join(r.Context(), r.Device(), pair.store, "id", slices.Index(round.Pairs[at][:], r.ID()), 2)
	Expect(err).NotTo(HaveOccurred())
	runner := verify.NewRunner(pair, r.Seed())
	runner.Finding = r.Finding
	timing, err := runner.Time(verify.Step{Kind: ccl.AllReduce, DType: ccl.Float32, Count: round.Bytes / 4, InPlace: true}, 1, 8)
	if err != nil {
		r.Fail(err.Error())
	}
	Expect(runner.Close()).To(Succeed())
	Expect(r.Device().Destroy(r.Context(), pair.comm)).To(Succeed())
	if pair.comm.Rank == 0 {
		Expect(r.Store().Set(r.Context(), fmt.Sprint("done ", at), nil)).To(Succeed())
	}
	return perf.Percentile(timing.Each, 25)
}

// inPair is a rank whose world is a pair.
type inPair struct {
	*Rank
	comm  ccl.Comm
	store ccl.Store
}

func (p inPair) Comm() ccl.Comm   { return p.comm }
func (p inPair) Store() ccl.Store { return p.store }
