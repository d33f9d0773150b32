package perf_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/test/golden"
)

func hostsOf(hosts, each int) []string {
	var names []string
	for rank := range hosts * each {
		names = append(names, "n"+strconv.Itoa(rank/each))
	}
	return names
}

func TestRoundsAreDisjointAndCoverEveryPairOnce(t *testing.T) {
	for ranks := 2; ranks <= 16; ranks++ {
		all := map[perf.Pair]bool{}
		for _, round := range perf.Rounds(hostsOf(1, ranks), 17) {
			isBusy := map[int]bool{}
			for _, pair := range round {
				if isBusy[pair[0]] || isBusy[pair[1]] || pair[0] >= pair[1] || all[pair] {
					t.Fatalf("with %d ranks, round %v cannot have the pair %v", ranks, round, pair)
				}
				isBusy[pair[0]] = true
				isBusy[pair[1]] = true
				all[pair] = true
			}
		}
		NewWithT(t).Expect(all).To(HaveLen(ranks * (ranks - 1) / 2))
	}
}

// comparePairs times a job in which pairs across hosts take thrice as long, slow ones twice, and a share of all times is hit by noise.
func comparePairs(hosts []string, seed uint64, noise float64, isSlow func(perf.Pair) bool) perf.Comparison {
	random := rand.New(rand.NewPCG(seed, 0))
	peers := &perf.Peers{Hosts: hosts, OnGPUs: true, Measure: eachTakes(func(pair perf.Pair) float64 {
		took := 100 + 10*random.Float64()
		if hosts[pair[0]] != hosts[pair[1]] {
			took *= 3
		}
		if isSlow(pair) {
			took *= 2
		}
		if random.Float64() < noise {
			took *= 20
		}
		return took
	})}
	peers.Time(perf.EachAlone(len(hosts)))
	for _, round := range perf.Rounds(hosts, 17) {
		peers.Time(round)
	}
	return peers.Compare()
}

func eachTakes(microseconds func(perf.Pair) float64) func([]perf.Pair) []perf.Timing {
	return func(pairs []perf.Pair) (timings []perf.Timing) {
		for _, pair := range pairs {
			took := time.Duration(microseconds(pair)) * time.Microsecond
			timings = append(timings, perf.Timing{Usual: took, Mean: took})
		}
		return timings
	}
}

// expectSuspects fails unless the comparison has just those suspects, which are joined by "; ".
func expectSuspects(t *testing.T, comparison perf.Comparison, want string) {
	t.Helper()
	var names []string
	for _, suspect := range comparison.Suspects {
		names = append(names, suspect.String())
	}
	NewWithT(t).Expect(strings.Join(names, "; ")).To(Equal(want), comparison.Unblamed)
}

// inPairs is slowness of the ranks' links, which a rank does not show by itself.
func inPairs(isSlow func(rank int) bool) func(perf.Pair) bool {
	return func(p perf.Pair) bool { return p[0] != p[1] && (isSlow(p[0]) || isSlow(p[1])) }
}

// expectWording holds what the comparison says, if anything, against a golden file.
func expectWording(t *testing.T, name string, comparison perf.Comparison) {
	t.Helper()
	if comparison.Suspects != nil {
		expectShortfall(t, name, perf.ShortfallOf(comparison.Suspects[0]))
	}
	if comparison.Unblamed != "" {
		golden.Failure(t, name, comparison.Unblamed)
	}
}

func TestPairsNameWhatIsSlowAndNothingElse(t *testing.T) {
	for name, tc := range map[string]struct {
		hosts  []string
		isSlow func(perf.Pair) bool
		want   string
	}{
		"one-of-4":       {hostsOf(1, 4), func(p perf.Pair) bool { return p.Has(1) }, "rank 1 (n0)"},
		"one-of-512":     {hostsOf(64, 8), inPairs(func(rank int) bool { return rank == 77 }), "rank 77 (n9)"},
		"a-network":      {hostsOf(8, 4), func(p perf.Pair) bool { return (p[0]/4 == 5) != (p[1]/4 == 5) }, "host n5"},
		"a-link":         {hostsOf(1, 8), func(p perf.Pair) bool { return p == perf.Pair{2, 7} }, "the link between rank 2 (n0) and rank 7 (n0)"},
		"half-the-hosts": {hostsOf(4, 2), inPairs(func(rank int) bool { return rank >= 4 }), "host n2; host n3"},
		"all-but-one":    {hostsOf(1, 3), func(p perf.Pair) bool { return p != perf.Pair{1, 1} }, "rank 0 (n0); rank 2 (n0)"},
		"one-of-two":     {hostsOf(2, 1), func(p perf.Pair) bool { return p.Has(1) }, "host n1"},
		"within-a-host":  {hostsOf(4, 4), func(p perf.Pair) bool { return p[0] != p[1] && p[0]/4 == 2 && p[1]/4 == 2 }, "host n2"},
		"a-rank-and-a-link": {
			hostsOf(1, 8), func(p perf.Pair) bool { return p.Has(5) || p == perf.Pair{1, 3} }, "the link between rank 1 (n0) and rank 3 (n0); rank 5 (n0)",
		},
		"leaf-switches":         {hostsOf(64, 2), func(p perf.Pair) bool { return p[0]/10 != p[1]/10 }, ""},
		"sockets-of-many-hosts": {hostsOf(16, 8), func(p perf.Pair) bool { return p[0]/8 == p[1]/8 && p[0]/4 != p[1]/4 }, ""},
		"all-alike":             {hostsOf(4, 4), func(perf.Pair) bool { return true }, ""},
		"none":                  {hostsOf(1, 16), func(perf.Pair) bool { return false }, ""},
		"two-sockets":           {hostsOf(1, 8), func(p perf.Pair) bool { return p[0]/4 != p[1]/4 }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectWording(t, "pairs-"+name, comparePairs(tc.hosts, 0, 0, tc.isSlow))
			for seed := range uint64(8) {
				noise := float64(seed%2) / 10
				expectSuspects(t, comparePairs(tc.hosts, seed, noise, tc.isSlow), tc.want)
			}
		})
	}
}

func TestARankThatIsSlowInSomeCallsIsNamedBesideOneThatAlwaysIs(t *testing.T) {
	const fast, slow = 100 * time.Microsecond, time.Millisecond
	peers := &perf.Peers{Hosts: hostsOf(1, 5), OnGPUs: true, Measure: func(pairs []perf.Pair) (timings []perf.Timing) {
		for _, pair := range pairs {
			calls := []time.Duration{fast, fast, fast}
			if pair.Has(1) {
				calls[0] = slow
			}
			if pair.Has(3) {
				calls = []time.Duration{slow, slow, slow}
			}
			timings = append(timings, perf.TimingOf(calls))
		}
		return timings
	}}
	for _, round := range perf.Rounds(peers.Hosts, 17) {
		peers.Time(round)
	}
	comparison := peers.Compare()
	expectSuspects(t, comparison, "rank 1 (n0); rank 3 (n0)")
	expectWording(t, "pairs-some-calls", comparison)
}

func TestALinkThatIsSlowEvenForItsTopologyIsNamed(t *testing.T) {
	peers := &perf.Peers{Hosts: hostsOf(1, 8), OnGPUs: true, Measure: eachTakes(func(pair perf.Pair) float64 {
		switch {
		case pair == perf.Pair{1, 6}:
			return 1000
		case pair[0]/4 != pair[1]/4:
			return 200
		default:
			return 100
		}
	})}
	for _, round := range perf.Rounds(peers.Hosts, 17) {
		peers.Time(round)
	}
	expectSuspects(t, peers.Compare(), "the link between rank 1 (n0) and rank 6 (n0)")
}

func TestALuckyTimeOnABusyMachineAccusesNobody(t *testing.T) {
	t.Parallel()
	for _, noise := range []float64{0.3, 0.5, 0.8, 0.95} {
		for seed := range uint64(50) {
			expectSuspects(t, comparePairs(hostsOf(1, 6), seed, noise, func(perf.Pair) bool { return false }), "")
		}
	}
}

func TestCopiesNameWhatIsSlow(t *testing.T) {
	for name, tc := range map[string]struct {
		call   string
		isSlow func(from, to int) bool
		want   string
	}{
		"one-rank":    {"host-to-device", func(from, _ int) bool { return from == 2 }, "rank 2 (n0)"},
		"half":        {"host-to-device", func(from, _ int) bool { return from >= 2 }, "rank 2 (n0); rank 3 (n0)"},
		"one-target":  {"device-to-device", func(_, to int) bool { return to == 3 }, "rank 3 (n0)"},
		"a-link":      {"device-to-device", func(from, to int) bool { return from*to == 3 }, "the link between rank 1 (n0) and rank 3 (n0)"},
		"two-sockets": {"device-to-device", func(from, to int) bool { return from/2 != to/2 }, ""},
		"none":        {"device-to-device", func(int, int) bool { return false }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			peers := &perf.Peers{Hosts: hostsOf(1, 4), OnGPUs: true, Copy: tc.call, Measure: eachTakes(func(pair perf.Pair) float64 {
				if tc.isSlow(pair[0], pair[1]) {
					return 200
				}
				return 100
			})}
			for i := range 16 {
				if from, to := i/4, i%4; (from == to) == (tc.call == "host-to-device") {
					peers.Time([]perf.Pair{{from, to}})
				}
			}
			comparison := peers.Compare()
			expectSuspects(t, comparison, tc.want)
			expectWording(t, "copies-"+name, comparison)
		})
	}
}
