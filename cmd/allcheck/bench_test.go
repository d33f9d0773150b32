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
	written, _ := report.Read(folder)
	return result, written
}

func rowsOf(result testenv.Result) (rows []string) {
	for line := range strings.Lines(result.Output) {
		if fields := strings.Fields(line); !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Join(slices.Concat(fields[:5], fields[8:9], fields[12:]), " "))
		}
	}
	return rows
}

func TestBenchPrintsWhatParsersOfNCCLTestsRead(t *testing.T) {
	g := NewWithT(t)
	result, written := bench(t, "-g 3 -b 96 -e 1K -f 8 -n 3 --warmup_iters 0 -d half -o max -r 2 -c 1")
	g.Expect(result).To(ends(0, `13 passed, 0 failed;`, `# Out of bounds values : 0 OK\n# Avg bus bandwidth    : \d`, `# MOCK:`, `median +p99 +fastest +slowest`))
	g.Expect(rowsOf(result)).To(And(HaveLen(18), ContainElements(
		"96 48 half max -1 0 0", "768 384 half max 2 0 0", "768 128 half none -1 0 0", "768 128 half max -1 0 0", "96 16 half none 2 0 0")))
	g.Expect(written.Figures).To(And(HaveLen(36), HaveEach(And(HaveField("Mock", true), HaveField("BusBW", BeNumerically(">", 0))))))
	g.Expect(written.Pairs).To(HaveLen(3 + 3 + 3 + 6))
	g.Expect(written.Suspects).To(BeEmpty())
}

func TestBenchNamesTheRankThatIsSlowOrWrong(t *testing.T) {
	sizes := []string{"4", "16"}
	if testenv.Race { // 120 pairs take long with it
		sizes = sizes[:1]
	}
	for _, ranks := range sizes {
		for fault, status := range map[string]int{"slow:rank=1": 4, "bitflip:rank=1": 1} {
			t.Run(fault+" of "+ranks, func(t *testing.T) {
				result, written := bench(t, "all_reduce_perf -e 64 -n 2 --ranks "+ranks+" --mock-fault "+fault)
				NewWithT(t).Expect(result).To(ends(status, `srun --exclude=`))
				NewWithT(t).Expect(written.Suspects).To(ConsistOf(And(HaveField("Kind", report.BadRank), HaveField("Rank", 1))))
			})
		}
	}
}

func TestBenchCountsWrongElements(t *testing.T) {
	result, _ := bench(t, "gather -e 64 -n 2 -w 0 --ranks 2 --mock-fault bitflip:call=gather")
	NewWithT(t).Expect(result).To(ends(1, `Out of bounds values : 8 FAILED`, `bit \d+ flipped`))
}

func TestBenchHoldsFiguresToFloorsAndABaseline(t *testing.T) {
	g := NewWithT(t)
	const small = "reduce host-to-device -e 1K -n 2 --ranks 2 "
	result, earlier := bench(t, small+"--expect-bandwidth reduce=1e-9,host-to-device=1e-9")
	g.Expect(result).To(ends(0))
	for floor, want := range map[string]string{"reduce=1e6": "the best of any size", "reduce@2K=1e6": "reduce of 2048 bytes", "host-to-device=1e6": "host-to-device on rank 1"} {
		result, written := bench(t, small+"--expect-bandwidth "+floor)
		g.Expect(result).To(ends(4, `0 failed, 1 too slow`, want+`.* below the floor of 1000000 GB`))
		g.Expect(written.Suspects).To(BeEmpty())
	}
	baseline := func(gbps float64) string {
		for i := range earlier.Figures {
			earlier.Figures[i].BusBW = gbps
		}
		earlier.Pairs = nil
		path := filepath.Join(t.TempDir(), "report.json")
		text, _ := json.Marshal(earlier)
		g.Expect(os.WriteFile(path, text, 0o600)).To(Succeed())
		return "--baseline " + path
	}
	result, _ = bench(t, small+baseline(1e-9))
	g.Expect(result).To(ends(0, `not checked: the baseline lacks 2 of the figures for host-to-device`))
	result, _ = bench(t, small+baseline(1e6))
	g.Expect(result).To(ends(4, `100% below the baseline's`))
}

func TestBenchRefusesBadInputBeforeItStarts(t *testing.T) {
	for args, want := range map[string]string{
		"-b 8X": `want a size`, "-b 1G -e 1M": `more than the largest size`, "-b 8 -e 1T -i 1": `over 10000 sizes`, "-d flaot": `the nearest is "float"`,
		"allreduc": `the nearest is "all-reduce"`, "--baseline /absent": `no such file`, "--baseline main.go": `not JSON`, "-c 0": `unchecked`,
		"--report-dir /proc/none": `report-dir`, "--expect-bandwidth reduce=fast": `positive number`,
	} {
		result, _ := bench(t, args)
		NewWithT(t).Expect(result).To(And(ends(2, want), HaveField("Output", Not(ContainSubstring("busbw")))))
	}
}

func TestASizeThatDoesNotFitIsNotRun(t *testing.T) {
	result, _ := bench(t, "all-reduce -b 1M -e 1T -f 1048576 -n 1 --ranks 1")
	NewWithT(t).Expect(result).To(ends(0, `not run: .*it needs \d+ MiB on each rank`))
}

func TestTheScoreTellsACaughtFaultFromAMissedOne(t *testing.T) {
	result := testenv.Run(t, []string{"ALLCHECK_FOCUS=reduce sum"}, binary(t), "faults", "bitflip", "middle-root", "large-sum")
	NewWithT(t).Expect(result).To(ends(1, "`bitflip:rank=2` .* ops: reduce sum.* rank 2 ", "`middle-root` .*MISSED", "`large-sum` .*needs level full", `1 of 2 faults caught`))
	NewWithT(t).Expect(testenv.Run(t, nil, binary(t), "faults", "bitflop")).To(ends(2, `unknown fault "bitflop"`))
}
