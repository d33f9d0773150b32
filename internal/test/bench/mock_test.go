package bench_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock"
)

// glooMedians prints the median seconds of an all-reduce of 8 bytes, and of one of 64 MiB.
const glooMedians = `
import statistics, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
def median(count, rounds):
    data, times = torch.zeros(count), []
    for _ in range(rounds):
        start = time.perf_counter()
        dist.all_reduce(data)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
medians = median(2, 1000), median(16 << 20, 21)
if dist.get_rank() == 0:
    print("medians", *medians)
`

func BenchmarkMockBesideOpenMPIAndGloo(b *testing.B) {
	python := testenv.Python(b, "torch")
	mpi := filepath.Join(b.TempDir(), "mpi")
	compile := exec.Command("mpicc.openmpi", "-O2", "-Wall", "-Wextra", "-Werror", "-o", mpi, "testdata/mpi.c")
	if output, err := compile.CombinedOutput(); err != nil {
		testenv.Missing(b, fmt.Sprintf("needs Debian's libopenmpi-dev: %v\n%s", err, output))
	}
	latency := testenv.Build(b, "./internal/test/bench/testdata/latency", "build")
	small, large := map[string][]float64{}, map[string][]float64{}
	for b.Loop() {
		for name, cmd := range map[string]*exec.Cmd{
			"mock": testenv.Command(b.Context(), nil, latency, "run", "--ranks=2"),
			"mpi":  exec.Command("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "2", mpi),
			"gloo": torchrun(b, python, 2, glooMedians),
		} {
			var smallSeconds, largeSeconds float64
			scan(b, cmd, "medians", &smallSeconds, &largeSeconds)
			small[name] = append(small[name], smallSeconds)
			large[name] = append(large[name], largeSeconds)
		}
	}
	b.ReportMetric(0, "ns/op")
	for name := range small {
		b.ReportMetric(1e6*median(small[name]), name+"-8B-us")
		b.ReportMetric(1e3*median(large[name]), name+"-64MiB-ms")
	}
	b.ReportMetric(median(small["mock"])/median(small["gloo"]), "8B-mock/gloo")
	b.ReportMetric(median(large["mock"])/median(large["mpi"]), "64MiB-mock/mpi")
}

func BenchmarkQuickOnTheMock(b *testing.B) {
	program := testenv.Build(b, "./cmd/allcheck", "build")
	var times []float64
	for b.Loop() {
		times = append(times, wallSeconds(b, " 0 failed", testenv.Command(b.Context(), nil, program, "run", "--backends=mock")))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "s")
}

// Each rank has 4 KiB of data, so the figures for a rank stay level if the cost grows no faster than the data.
func BenchmarkAVerifiedAllReduceOnGoroutines(b *testing.B) {
	for _, ranks := range []int{64, 512, 4096} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				if err := mock.Run(b.Context(), ranks, func(r *mock.Rank) error {
					runner := verify.NewRunner(r, 1)
					return errors.Join(runner.Run(verify.Program{{DType: ccl.Float32, Count: 1024}}), runner.Close())
				}); err != nil {
					b.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*ranks), "us/rank")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*ranks)/1e3, "allocated-kB/rank")
		})
	}
}
