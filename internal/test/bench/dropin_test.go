package bench_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

// The sweep doubles the size from the least to the greatest, and times so many calls of each.
const (
	sweepLeast, sweepGreatest = 8, 64 << 20
	sweepCalls                = 20
)

// glooSweep prints a row of bytes and mean microseconds for each size, after a warm-up as long as the timed calls.
var glooSweep = fmt.Sprintf(`
import time, torch, torch.distributed as dist
dist.init_process_group("gloo")
size = %d
while size <= %d:
    data = torch.zeros(size // 4)
    for timed in range(2):
        dist.barrier()
        start = time.perf_counter()
        for _ in range(%d):
            dist.all_reduce(data)
        mean = (time.perf_counter() - start) / %[3]d
    if dist.get_rank() == 0:
        print(size, 1e6 * mean)
    size *= 2
`, sweepLeast, sweepGreatest, sweepCalls)

// columnBySize reads a table whose rows start with a size, and returns the figures of one column.
func columnBySize(table string, column int) map[int]float64 {
	figures := map[int]float64{}
	for line := range strings.Lines(table) {
		cells := strings.Fields(line)
		if len(cells) <= column {
			continue
		}
		size, sizeErr := strconv.Atoi(cells[0])
		figure, figureErr := strconv.ParseFloat(cells[column], 64)
		if cmp.Or(sizeErr, figureErr) == nil {
			figures[size] = figure
		}
	}
	return figures
}

// dropInSweep returns the microseconds by size of nccl-tests' all_reduce_perf if that is on the PATH, and otherwise of a C loop like it.
func dropInSweep(b *testing.B) map[int]float64 {
	perf, err := exec.LookPath("all_reduce_perf")
	if err != nil {
		loop, times := cLoop(b), map[int]float64{}
		for size := sweepLeast; size <= sweepGreatest; size *= 2 {
			times[size] = meanOf(b, onMock(b, loop, fmt.Sprint(size), fmt.Sprint(sweepCalls), "1"))
		}
		return times
	}
	arguments := strings.Fields(fmt.Sprintf("-t 2 -c 0 -f 2 -b %d -e %d -n %d -w %[3]d", sweepLeast, sweepGreatest, sweepCalls))
	program := testenv.Build(b, "./cmd/allcheck", "build")
	table := run(b, testenv.Command(b.Context(), nil, program, append([]string{"mock", "--allow-leaks", "--", perf}, arguments...)...))
	const outOfPlaceColumn, inPlaceColumn = 5, 9
	times := columnBySize(table, outOfPlaceColumn)
	for size, inPlace := range columnBySize(table, inPlaceColumn) {
		times[size] = max(times[size], inPlace)
	}
	return times
}

func BenchmarkTheDropInBesideGloo(b *testing.B) {
	python := testenv.Python(b, "torch")
	ours, theirs, ratios := map[int][]float64{}, map[int][]float64{}, map[int][]float64{}
	for b.Loop() {
		gloo := columnBySize(run(b, torchrun(b, python, 2, glooSweep)), 1)
		for size, own := range dropInSweep(b) {
			ours[size] = append(ours[size], own)
			theirs[size] = append(theirs[size], gloo[size])
			ratios[size] = append(ratios[size], own/gloo[size])
		}
	}
	worst := 0.0
	var table strings.Builder
	for size := sweepLeast; size <= sweepGreatest; size *= 2 {
		worst = max(worst, median(ratios[size]))
		fmt.Fprintf(&table, "%9d B  drop-in %8.0f us  Gloo %8.0f us  %.2f\n", size, median(ours[size]), median(theirs[size]), median(ratios[size]))
	}
	fmt.Fprint(os.Stdout, table.String()) // a benchmark's log is cut after ten lines
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst, "worst-dropin/gloo")
}

// anonymousMemoryOf returns the megabytes that a process and its descendants have written to.
func anonymousMemoryOf(pid int) float64 {
	total := float64(sizesIn(fmt.Sprintf("/proc/%d/status", pid))["RssAnon"]) / 1e6
	for _, child := range proc.Children(pid) {
		total += anonymousMemoryOf(child)
	}
	return total
}

func BenchmarkPeakMemoryOverAMillionLaunches(b *testing.B) {
	folder, err := dropin.Libraries(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	steady := testenv.Compile(b, "steady", "-I"+folder+"/include", "testdata/steady.c", "-L"+folder, "-lnccl", "-lcudart")
	for _, launches := range []string{"calls", "graphs"} {
		for _, syncEvery := range []string{"100", "1000000"} {
			b.Run(launches+"/sync="+syncEvery, func(b *testing.B) {
				peak := func(repeats string) float64 {
					return peakOf(b, "done", 50*time.Millisecond, onMock(b, steady, launches, repeats, syncEvery), anonymousMemoryOf)
				}
				var few, many float64
				for b.Loop() {
					few, many = peak("100000"), peak("1000000")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(few, "100k-MB")
				b.ReportMetric(many, "1M-MB")
				b.ReportMetric(many/few, "1M/100k")
			})
		}
	}
}
