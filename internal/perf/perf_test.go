package perf_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
)

func with(pairs ...string) perf.Setting {
	return func(key string) string {
		if i := slices.Index(pairs, key); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func TestBusBandwidthFollowsNCCLTests(t *testing.T) {
	for call, want := range map[string]float64{
		"all-reduce": 1.5, "all-gather": .75, "reduce-scatter": .75, "all-to-all": .75, "gather": .75, "scatter": .75, "broadcast": 1, "reduce": 1, "send-recv": 1,
	} {
		times := perf.Times{Mean: time.Second, Each: []time.Duration{time.Second}}
		f := perf.Measure(report.Figure{Call: call, Ranks: 4, Bytes: 1e9}, slices.Repeat([]perf.Times{times}, 4))
		NewWithT(t).Expect([]float64{f.AlgBW, f.BusBW}).To(Equal([]float64{1, want}), call)
	}
}

func TestACallTakesAsLongAsItsSlowestRank(t *testing.T) {
	const us = time.Microsecond
	f := perf.Measure(report.Figure{Ranks: 2}, []perf.Times{{Mean: 10 * us, Each: []time.Duration{us, 9 * us, 3 * us}}, {Mean: 30 * us, Each: []time.Duration{5 * us, 2 * us, 4 * us}}})
	NewWithT(t).Expect([]float64{f.Mean, f.Median, f.P99, f.Fastest, f.Slowest}).To(Equal([]float64{20, 5, 9, 10, 30}))
}

func TestTheTableHasTheColumnsOfNCCLTests(t *testing.T) {
	var out strings.Builder
	table := perf.NewTable(&out, "a heading\nof two lines")
	f := report.Figure{DType: "half", Root: -1, Bytes: 1024, Count: 128, Mean: 123456.78, AlgBW: 1234.5, BusBW: 2}
	wrong := f
	wrong.Wrong, wrong.BusBW = 7, 4
	table.Add([2]report.Figure{f, wrong})
	table.Close()
	rows := slices.DeleteFunc(slices.Collect(strings.Lines(out.String())), func(line string) bool { return strings.HasPrefix(line, "#") })
	NewWithT(t).Expect(rows).To(ConsistOf("        1024           128      half    none      -1   123457  1234.5    2.00       0   123457  1234.5    4.00       7\n"))
	NewWithT(t).Expect(out.String()).To(ContainSubstring("# Out of bounds values : 7 FAILED\n# Avg bus bandwidth    : 3\n"))
}

func TestSizes(t *testing.T) {
	const b, e, i, f = "bench.minbytes", "bench.maxbytes", "bench.stepbytes", "bench.stepfactor"
	for _, tc := range []struct {
		settings perf.Setting
		want     []int
	}{
		{with(), []int{1024, 32768, 1048576}},
		{with(b, "8", e, "70", f, "2"), []int{8, 16, 32, 64}},
		{with(b, "8", e, "2100000"), []int{8, 1048584, 2097160}},
		{with(b, "8", e, "30", i, "10"), []int{8, 18, 28}},
		{with(b, "9000000"), []int{9000000}},
		{with(e, "64"), []int{64}},
		{with(e, "64", "expect.bandwidth", "reduce@99=1,gather@5=1,reduce=2"), []int{64, 99}},
	} {
		NewWithT(t).Expect(perf.Sizes(tc.settings, "reduce", false)).To(Equal(tc.want))
	}
	NewWithT(t).Expect(perf.Sizes(with(), "reduce", true)).To(And(HaveLen(13), ContainElements(16, 256<<20)))
}

func TestFloorsAndTheBaseline(t *testing.T) {
	g := NewWithT(t)
	at := func(bytes int64, gbps float64) report.Figure {
		return report.Figure{Call: "reduce", Backend: "nccl", Ranks: 8, DType: "float", Bytes: bytes, BusBW: gbps}
	}
	copying := func(gbps float64) report.Pair { return report.Pair{What: "reduce", To: 1, GBps: gbps} }
	path := filepath.Join(t.TempDir(), "report.json")
	earlier, _ := json.Marshal(report.Report{Version: 1, Verdict: report.Pass, Figures: []report.Figure{at(64, 100)}, Pairs: []report.Pair{copying(100)}})
	g.Expect(os.WriteFile(path, earlier, 0o600)).To(Succeed())
	limits, err := perf.LimitsOf(with("baseline", path, "expect.bandwidth", "reduce@8=10,reduce=50,gather=900"), "reduce", true)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(limits.Shortfall(at(64, 86), 64)).To(BeEmpty())
	g.Expect(limits.Shortfall(at(64, 84), 64)).To(ContainSubstring("84 GB/s is 16% below the baseline's 100, and 15% is allowed"))
	g.Expect(limits.CopyShortfall(copying(86))).To(BeEmpty())
	g.Expect(limits.CopyShortfall(copying(84))).To(ContainSubstring("below the baseline's"))
	g.Expect(limits.Unmatched).To(BeZero())
	g.Expect(limits.Shortfall(at(8, 9), 8)).To(ContainSubstring("below the floor of 10"))
	g.Expect(limits.Shortfall(at(8, 10), 8)).To(BeEmpty())
	g.Expect(limits.Unmatched).To(Equal(1))
	g.Expect(limits.PeakShortfall([]report.Figure{at(8, 1), at(64, 50)})).To(BeEmpty())
	g.Expect(limits.PeakShortfall([]report.Figure{at(8, 1), at(64, 49)})).To(ContainSubstring("49 GB/s, the best of any size, is below the floor of 50"))
}

func hostsOf(hosts, each int) (names []string) {
	for rank := range hosts * each {
		names = append(names, "n"+strconv.Itoa(rank/each))
	}
	return names
}

func TestRoundsAreDisjointAndCoverEveryPairOnce(t *testing.T) {
	for ranks := 2; ranks <= 16; ranks++ {
		var all []perf.Pair
		for _, round := range perf.Rounds(hostsOf(1, ranks), 17) {
			seen := map[int]bool{}
			for _, pair := range round {
				NewWithT(t).Expect(seen[pair[0]] || seen[pair[1]] || pair[0] >= pair[1] || slices.Contains(all, pair)).To(BeFalse())
				seen[pair[0]], seen[pair[1]], all = true, true, append(all, pair)
			}
		}
		NewWithT(t).Expect(all).To(HaveLen(ranks * (ranks - 1) / 2))
	}
}

// compare times a job in which pairs across hosts take thrice as long, and any time may be hit by noise.
func compare(hosts []string, seed uint64, noise float64, isSlow func(perf.Pair) bool) ([]string, string) {
	peers, random := &perf.Peers{Hosts: hosts, OnGPUs: true}, rand.New(rand.NewPCG(seed, 0))
	measure := func(pairs []perf.Pair) {
		for _, pair := range pairs {
			took := 100 + 10*random.Float64()
			for factor, applies := range map[float64]bool{3: hosts[pair[0]] != hosts[pair[1]], 2: isSlow(pair), 20: random.Float64() < noise} {
				if applies {
					took *= factor
				}
			}
			peers.Add(pair, time.Duration(took)*time.Microsecond)
		}
	}
	for _, round := range perf.Rounds(hosts, 17) {
		measure(round)
	}
	suspects, unblamed := peers.Isolate(measure)
	var names []string
	for _, suspect := range suspects {
		names = append(names, suspect.String())
	}
	return names, unblamed
}

func TestPairsNameWhatIsSlowAndNothingElse(t *testing.T) {
	for name, tc := range map[string]struct {
		hosts  []string
		isSlow func(perf.Pair) bool
		want   []string
	}{
		"one of 4":    {hostsOf(1, 4), func(p perf.Pair) bool { return p[0] == 1 || p[1] == 1 }, []string{"rank 1 (n0)"}},
		"one of 512":  {hostsOf(64, 8), func(p perf.Pair) bool { return p[0] == 77 || p[1] == 77 }, []string{"rank 77 (n9)"}},
		"a network":   {hostsOf(8, 4), func(p perf.Pair) bool { return (p[0]/4 == 5) != (p[1]/4 == 5) }, []string{"host n5"}},
		"a link":      {hostsOf(1, 8), func(p perf.Pair) bool { return p == perf.Pair{2, 7} }, []string{"the link between rank 2 (n0) and rank 7 (n0)"}},
		"all alike":   {hostsOf(4, 4), func(perf.Pair) bool { return true }, nil},
		"none":        {hostsOf(1, 16), func(perf.Pair) bool { return false }, nil},
		"two sockets": {hostsOf(1, 8), func(p perf.Pair) bool { return p[0]/4 != p[1]/4 }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				suspects, unblamed := compare(tc.hosts, seed, float64(seed%2)/10, tc.isSlow)
				NewWithT(t).Expect(suspects).To(Equal(tc.want), "seed %d: %s", seed, unblamed)
			}
		})
	}
}

func TestCopiesNameAMinority(t *testing.T) {
	judge := func(ownOnly bool, isSlow func(from, to int) bool) (names []string) {
		peers := &perf.Peers{Hosts: hostsOf(1, 4), OnGPUs: true}
		for i := range 16 {
			if from, to := i/4, i%4; ownOnly == (from == to) {
				peers.Add(perf.Pair{from, to}, map[bool]time.Duration{false: 100, true: 200}[isSlow(from, to)])
			}
		}
		suspects, _ := peers.JudgeCopies("copying")
		for _, suspect := range suspects {
			names = append(names, suspect.String())
		}
		return names
	}
	g := NewWithT(t)
	g.Expect(judge(true, func(from, _ int) bool { return from == 2 })).To(ConsistOf("rank 2 (n0)"))
	g.Expect(judge(true, func(from, _ int) bool { return from >= 2 })).To(BeEmpty())
	g.Expect(judge(false, func(_, to int) bool { return to == 3 })).To(ConsistOf("rank 3 (n0)"))
	g.Expect(judge(false, func(from, to int) bool { return from*to == 3 })).To(ConsistOf(HavePrefix("the link between rank 1")))
	g.Expect(judge(false, func(from, to int) bool { return from/2 != to/2 })).To(BeEmpty())
	g.Expect(judge(false, func(int, int) bool { return false })).To(BeEmpty())
}
