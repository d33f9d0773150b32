package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// bench runs "allcheck bench" on the mock, with arguments that are split at spaces.
func bench(t *testing.T, args string) (testenv.Result, *report.Report) {
	t.Helper()
	folder := t.TempDir()
	result := testenv.Run(t, nil, binary(t), append([]string{"bench", "--backends=mock", "--report-dir", folder}, strings.Fields(args)...)...)
	return result, reportIn(t, folder)
}

// rowsOf returns the rows of the tables, without their times and bandwidths: size, count, type, op, root and both counts of wrong elements.
func rowsOf(result testenv.Result) []string {
	var rows []string
	for line := range strings.Lines(result.Output) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		columns := strings.Fields(line)
		rows = append(rows, strings.Join(slices.Concat(columns[:5], columns[8:9], columns[12:]), " "))
	}
	return rows
}

// A test in which peers are compared does not run in parallel with others, which would make some ranks slow.

func TestBenchPrintsWhatParsersOfNCCLTestsRead(t *testing.T) {
	g := NewWithT(t)
	result, written := bench(t, "-g 3 -b 96 -e 1K -f 8 -n 3 --warmup_iters 0 -d half -o max -r 2 -c 1")
	g.Expect(result).To(ends(0, `13 passed, 0 failed;`, `# Out of bounds values : 0 OK\n# Avg bus bandwidth    : \d`,
		`# MOCK:`, `median +p99 +fastest +slowest`))
	g.Expect(rowsOf(result)).To(And(HaveLen(18), ContainElements(
		"96 48 half max -1 0 0", "768 384 half max 2 0 0", "768 128 half none -1 0 0", "768 128 half max -1 0 0", "96 16 half none 2 0 0")))
	g.Expect(written.Figures).To(And(HaveLen(36), HaveEach(And(HaveField("Mock", true), HaveField("BusBW", BeNumerically(">", 0))))))
	g.Expect(written.Pairs).To(HaveLen(3 + 3 + 3 + 6))
	g.Expect(written.Suspects).To(BeEmpty())
}

// ranksOfPairs are the sizes on which a search among pairs is run. Package perf tests it on up to 512 ranks. Of 7, one sits out in each round.
func ranksOfPairs() []string {
	switch {
	case testenv.IsNightly():
		return []string{"4", "7", "16"}
	case testenv.Thorough():
		return []string{"4", "7"}
	default:
		return []string{"4"}
	}
}

var rankOne = And(HaveField("Kind", report.BadRank), HaveField("Rank", 1))

func TestBenchNamesTheRankThatIsSlow(t *testing.T) {
	for _, ranks := range ranksOfPairs() {
		result, written := bench(t, "all_reduce_perf -e 64 -n 2 --mock-fault slow:rank=1 --ranks "+ranks)
		NewWithT(t).Expect(result).To(ends(4, `rank 1 \(.*\) is too slow: rank.* \d+ us at best`, `srun --exclude=`))
		NewWithT(t).Expect(written.Suspects).To(ConsistOf(rankOne))
	}
}

func TestBenchNamesTheRankThatIsWrong(t *testing.T) {
	t.Parallel()
	for _, ranks := range ranksOfPairs() {
		result, written := bench(t, "all_reduce_perf -e 64 -n 2 --mock-fault bitflip:rank=1 --ranks "+ranks)
		NewWithT(t).Expect(result).To(ends(1, `srun --exclude=`))
		NewWithT(t).Expect(written.Suspects).To(ConsistOf(rankOne))
	}
}

func TestBenchCountsWrongElements(t *testing.T) {
	t.Parallel()
	result, _ := bench(t, "gather -e 64 -n 2 -w 0 --ranks 2 --mock-fault bitflip:call=gather")
	NewWithT(t).Expect(result).To(ends(1, `Out of bounds values : 8 FAILED`, `bit \d+ flipped`))
}

func TestBenchHoldsFiguresToFloorsAndABaseline(t *testing.T) {
	g := NewWithT(t)
	const small = "reduce host-to-device -e 1K -n 2 --ranks 2 "
	result, earlier := bench(t, small+"--expect-bandwidth reduce=1e-9,host-to-device=1e-9")
	g.Expect(result).To(ends(0))

	result, written := bench(t, small+"--expect-bandwidth reduce@2K=1e6,host-to-device=1e6")
	g.Expect(result).To(ends(4, `0 failed, 2 too slow`))
	g.Expect(written.Suspects).To(BeEmpty())
	expectFailures(t, "floors", result)

	result, _ = bench(t, small+"--expect-bandwidth reduce=1e6")
	g.Expect(result).To(ends(4, `0 failed, 1 too slow`, `the best of any size: .* below the floor of 1000000 GB/s`))

	// baselineAt writes the earlier report with that bandwidth for every collective, and with no copies.
	baselineAt := func(gbps float64) string {
		for i := range earlier.Figures {
			earlier.Figures[i].BusBW = gbps
		}
		earlier.Pairs = nil
		text, err := json.Marshal(earlier)
		g.Expect(err).NotTo(HaveOccurred())
		path := filepath.Join(t.TempDir(), "report.json")
		g.Expect(os.WriteFile(path, text, 0o600)).To(Succeed())
		return "--baseline " + path
	}
	result, _ = bench(t, small+baselineAt(1e-9))
	g.Expect(result).To(ends(0, `not checked: the baseline lacks 2 of the figures for host-to-device`))
	result, _ = bench(t, small+baselineAt(1e6))
	g.Expect(result).To(ends(4))
	expectFailures(t, "baseline", result)
}

func TestASizeThatDoesNotFitIsNotRun(t *testing.T) {
	t.Parallel()
	result, _ := bench(t, "all-reduce -b 1M -e 1T -f 1048576 -n 1 --ranks 1")
	NewWithT(t).Expect(result).To(ends(3, `not run: .*it needs \d+ MiB on each rank`))
}

func TestTheScoreTellsACaughtFaultFromAMissedOne(t *testing.T) {
	t.Parallel()
	result := testenv.Run(t, []string{"ALLCHECK_FOCUS=reduce sum", "ALLCHECK_EXPECT_BANDWIDTH=reduce=1"}, binary(t), "faults", "bitflip", "middle-root", "large-sum")
	NewWithT(t).Expect(result).To(ends(1,
		"`bitflip:rank=2` .* ops: reduce sum.* rank 2 ", "`middle-root` .*MISSED", "`large-sum` .*needs level full", `1 of 2 faults caught`))
	NewWithT(t).Expect(testenv.Run(t, nil, binary(t), "faults", "bitflop")).To(ends(2, `unknown fault "bitflop"`))
}
