package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// sizesIn returns the bytes by name in a file of lines such as "Pss: 12 kB". A process that has gone has none.
func sizesIn(path string) map[string]int {
	text, _ := os.ReadFile(path)
	sizes := map[string]int{}
	for line := range strings.Lines(string(text)) {
		var name string
		var kibibytes int
		if _, err := fmt.Sscan(line, &name, &kibibytes); err == nil {
			sizes[strings.TrimSuffix(name, ":")] = kibibytes << 10
		}
	}
	return sizes
}

func sharedMemoryOfHost() int { return sizesIn("/proc/meminfo")["Shmem"] }

// memoryOfRun returns the proportional set sizes of a driver and its children, added up. Shared memory that none of
// them has mapped is in no set, so it also counts whatever else the host's shared memory has grown by since the start.
func memoryOfRun(driver, sharedAtStart int) int {
	total, mapped := 0, 0
	for _, pid := range append(proc.Children(driver), driver) {
		sizes := sizesIn(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		total += sizes["Pss"]
		mapped += sizes["Pss_Shmem"]
	}
	return total + max(sharedMemoryOfHost()-sharedAtStart-mapped, 0)
}

// So many ranks take turns on a few cores, and one sync can then outlast the default timeout.
func BenchmarkPeakMemoryOfTheDefaultSuite(b *testing.B) {
	program := testenv.Build(b, "./cmd/allcheck", "build")
	for _, ranks := range []int{32, 64} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			var peak float64
			for b.Loop() {
				driver := testenv.Command(b.Context(), nil, program, "run", "--backends=mock", "--timeout=5m", fmt.Sprint("--ranks=", ranks))
				sharedAtStart := sharedMemoryOfHost()
				gigabytes := func(pid int) float64 { return float64(memoryOfRun(pid, sharedAtStart)) / 1e9 }
				peak = max(peak, peakOf(b, " 0 failed", 100*time.Millisecond, driver, gigabytes))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peak, "peak-GB")
		})
	}
}
