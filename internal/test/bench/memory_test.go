package bench_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/allcheck/allcheck/internal/proc"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// privateMemoryOfRank returns the MB that a child of a suite's driver holds, or 0 if it is no rank or has gone.
func privateMemoryOfRank(pid int) float64 {
	child, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	// Between fork and exec, a child shows the driver's memory as its own. It then has the driver's arguments too.
	arguments, _ := child.CmdLine()
	if !slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, "-test.run") }) {
		return 0
	}
	memory, _ := child.ProcSMapsRollup()
	return float64(memory.Anonymous) / 1e6
}

// peakOfRanks runs a suite that must print want, and returns the most private memory, in MB, that it saw any rank hold.
// It looks at every rank once in each interval.
func peakOfRanks(b *testing.B, want string, interval time.Duration, driver *exec.Cmd) float64 {
	return peakOf(b, want, interval, driver, func(pid int) (most float64) {
		for _, child := range proc.Children(pid) {
			most = max(most, privateMemoryOfRank(child))
		}
		return most
	})
}

// peakOf runs a suite that must print want, and returns the greatest of the samples that it takes, one in each interval.
func peakOf(b *testing.B, want string, interval time.Duration, driver *exec.Cmd, sample func(pid int) float64) float64 {
	var output strings.Builder
	driver.Stdout = &output
	if err := driver.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- driver.Wait() }()

	peak := 0.0
	for {
		select {
		case <-time.After(interval):
			peak = max(peak, sample(driver.Process.Pid))
		case err := <-ended:
			if err != nil || !strings.Contains(output.String(), want) {
				b.Fatalf("%s: %v, want %q in:\n%s", driver, err, want, &output)
			}
			return peak
		}
	}
}

func BenchmarkOpsOn256Ranks(b *testing.B) {
	suite := testenv.Build(b, "./suites", "test", "-c")
	var peak float64
	for b.Loop() {
		peak = max(peak, peakOfRanks(b, "9 passed", 500*time.Millisecond, testenv.Command(b.Context(), opsOn("mock", 256), suite)))
	}
	b.ReportMetric(peak, "peak-private-MB/rank")
}

// The mock's device memory is shared with its hub, and so is not among a rank's private memory.
func BenchmarkHostMemoryOfVerifying(b *testing.B) {
	suite := testenv.Build(b, "./suites", "test", "-c")
	for _, mebibytes := range []int{64, 2048} {
		b.Run(fmt.Sprint("MiB=", mebibytes), func(b *testing.B) {
			env := []string{
				"ALLCHECK_BACKENDS=mock", "ALLCHECK_RANKS=2", "ALLCHECK_FOCUS=all-reduce is right throughout",
				fmt.Sprint("ALLCHECK_CALLS=all-reduce sum float32 in-place count=", mebibytes<<18),
			}
			var peak float64
			for b.Loop() {
				peak = max(peak, peakOfRanks(b, "1 passed", 20*time.Millisecond, testenv.Command(b.Context(), env, suite)))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peak, "peak-private-MB/rank")
		})
	}
}
