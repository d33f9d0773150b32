package perf_test

import (
	"math/rand/v2"
	"strconv"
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
	peers := &perf.Peers{Hosts: hosts, OnGPUs: true}
	random := rand.New(rand.NewPCG(seed, 0))
	measure := func(pairs []perf.Pair) {
		for _, pair := range pairs {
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
			peers.Add(pair, time.Duration(took)*time.Microsecond)
		}
	}
	for _, round := range perf.Rounds(hosts, 17) {
		measure(round)
	}
	return peers.Isolate(measure)
}

// expectSuspect fails unless the comparison has just that suspect, or none for "".
func expectSuspect(t *testing.T, comparison perf.Comparison, want string) {
	t.Helper()
	if want == "" {
		NewWithT(t).Expect(comparison.Suspects).To(BeEmpty())
		return
	}
	NewWithT(t).Expect(comparison.Suspects).To(HaveExactElements(HaveField("String()", want)), comparison.Unblamed)
}

// expectWording holds what the comparison says, if anything, against a golden file.
func expectWording(t *testing.T, name string, comparison perf.Comparison) {
	t.Helper()
	for _, suspect := range comparison.Suspects {
		expectShortfall(t, name, perf.ShortfallOf(suspect))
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
		"one-of-4":    {hostsOf(1, 4), func(p perf.Pair) bool { return p.Has(1) }, "rank 1 (n0)"},
		"one-of-512":  {hostsOf(64, 8), func(p perf.Pair) bool { return p.Has(77) }, "rank 77 (n9)"},
		"a-network":   {hostsOf(8, 4), func(p perf.Pair) bool { return (p[0]/4 == 5) != (p[1]/4 == 5) }, "host n5"},
		"a-link":      {hostsOf(1, 8), func(p perf.Pair) bool { return p == perf.Pair{2, 7} }, "the link between rank 2 (n0) and rank 7 (n0)"},
		"all-alike":   {hostsOf(4, 4), func(perf.Pair) bool { return true }, ""},
		"none":        {hostsOf(1, 16), func(perf.Pair) bool { return false }, ""},
		"two-sockets": {hostsOf(1, 8), func(p perf.Pair) bool { return p[0]/4 != p[1]/4 }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectWording(t, "pairs-"+name, comparePairs(tc.hosts, 0, 0, tc.isSlow))
			for seed := range uint64(20) {
				noise := float64(seed%2) / 10
				expectSuspect(t, comparePairs(tc.hosts, seed, noise, tc.isSlow), tc.want)
			}
		})
	}
}

func TestCopiesNameAMinority(t *testing.T) {
	for name, tc := range map[string]struct {
		call   string
		isSlow func(from, to int) bool
		want   string
	}{
		"one-rank":    {"host-to-device", func(from, _ int) bool { return from == 2 }, "rank 2 (n0)"},
		"half":        {"host-to-device", func(from, _ int) bool { return from >= 2 }, ""},
		"one-target":  {"device-to-device", func(_, to int) bool { return to == 3 }, "rank 3 (n0)"},
		"a-link":      {"device-to-device", func(from, to int) bool { return from*to == 3 }, "the link between rank 1 (n0) and rank 3 (n0)"},
		"two-sockets": {"device-to-device", func(from, to int) bool { return from/2 != to/2 }, ""},
		"none":        {"device-to-device", func(int, int) bool { return false }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			peers := &perf.Peers{Hosts: hostsOf(1, 4), OnGPUs: true}
			for i := range 16 {
				from, to := i/4, i%4
				if (from == to) != (tc.call == "host-to-device") {
					continue
				}
				took := 100 * time.Microsecond
				if tc.isSlow(from, to) {
					took *= 2
				}
				peers.Add(perf.Pair{from, to}, took)
			}
			comparison := peers.CompareCopies(tc.call)
			expectSuspect(t, comparison, tc.want)
			expectWording(t, "copies-"+name, comparison)
		})
	}
}
