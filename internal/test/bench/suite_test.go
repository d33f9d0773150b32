package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// timed returns the wall time of a program that must succeed and print want.
func timed(b *testing.B, want string, cmd *exec.Cmd) float64 {
	b.Helper()
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(output, []byte(want)) {
		b.Fatalf("%s: %v, want %q in:\n%s", cmd, err, want, output)
	}
	return time.Since(start).Seconds()
}

func torchrun(b *testing.B, python string, ranks int, script string) *exec.Cmd {
	return testenv.Command(b.Context(), []string{"GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"}, python, "-m", "torch.distributed.run",
		"--standalone", "--local-addr=127.0.0.1", fmt.Sprint("--nproc-per-node=", ranks), "--no-python", python, "-c", script)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// Without cpu=True, accelerate would pass as separate one-rank jobs.
const accelerateOnGloo = `
from accelerate import PartialState
PartialState(cpu=True)
from accelerate.test_utils.scripts import test_ops
test_ops.main()
`

func opsOn(backend string, ranks int) []string {
	return []string{"ALLCHECK_LABEL_FILTER=area:ops", "ALLCHECK_BACKENDS=" + backend, fmt.Sprint("ALLCHECK_RANKS=", ranks)}
}

func BenchmarkOpsBesideAccelerate(b *testing.B) {
	python, suite := testenv.Python(b, "torch", "accelerate"), testenv.Build(b, "./suites", "test", "-c")
	for _, ranks := range []int{2, 4, 8} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			var peer, mock, gloo []float64
			for b.Loop() {
				peer = append(peer, timed(b, fmt.Sprint("Num processes: ", ranks), torchrun(b, python, ranks, accelerateOnGloo)))
				mock = append(mock, timed(b, "9 passed", testenv.Command(b.Context(), opsOn("mock", ranks), suite)))
				gloo = append(gloo, timed(b, "9 passed", testenv.Command(b.Context(), append(opsOn("gloo", ranks), "ALLCHECK_PYTHON="+python), suite)))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(peer), "accelerate-s")
			b.ReportMetric(median(mock), "mock-s")
			b.ReportMetric(median(gloo), "gloo-s")
			b.ReportMetric(median(peer)/median(mock), "accelerate/mock")
			b.ReportMetric(median(gloo)/median(peer), "gloo/accelerate")
		})
	}
}

var privateMemory = regexp.MustCompile(`Anonymous: +(\d+) kB`)

// largestChild returns the most private memory, in MB, that any child of the process holds now.
func largestChild(pid int) float64 {
	largest := 0
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			rollup, _ := os.ReadFile("/proc/" + child + "/smaps_rollup")
			total := 0
			for _, line := range privateMemory.FindAllSubmatch(rollup, -1) {
				kilobytes, _ := strconv.Atoi(string(line[1]))
				total += kilobytes
			}
			// Between fork and exec, a child shows the driver's memory as its own.
			if arguments, _ := os.ReadFile("/proc/" + child + "/cmdline"); bytes.Contains(arguments, []byte("-test.run")) {
				largest = max(largest, total)
			}
		}
	}
	return float64(largest) * 1024 / 1e6
}

// peakOfRanks runs a suite that must print want, and returns the most private memory that it saw any rank hold.
func peakOfRanks(b *testing.B, want string, driver *exec.Cmd) (peak float64) {
	var output bytes.Buffer
	driver.Stdout = &output
	if err := driver.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- driver.Wait() }()
	for len(ended) == 0 {
		peak = max(peak, largestChild(driver.Process.Pid))
		time.Sleep(500 * time.Millisecond)
	}
	if err := <-ended; err != nil || !strings.Contains(output.String(), want) {
		b.Fatalf("%v\n%s", err, &output)
	}
	return peak
}

func BenchmarkOpsOn256Ranks(b *testing.B) {
	suite, peak := testenv.Build(b, "./suites", "test", "-c"), 0.0
	for b.Loop() {
		peak = max(peak, peakOfRanks(b, "9 passed", testenv.Command(b.Context(), opsOn("mock", 256), suite)))
	}
	b.ReportMetric(peak, "peak-private-MB/rank")
}

var suiteTime = regexp.MustCompile(`Specs in ([\d.]+) seconds`)

// The time includes starting the four ranks, and ending them.
func BenchmarkNamingACrash(b *testing.B) {
	planted := testenv.Build(b, "./harness/testdata/planted", "test", "-c")
	for _, crash := range []string{"panic", "exit", "kill"} {
		b.Run(crash, func(b *testing.B) {
			var times []float64
			for b.Loop() {
				output, _ := testenv.Command(b.Context(), []string{"ALLCHECK_RANKS=4"}, planted, "-ginkgo.focus", "fault: "+crash+"$").Output()
				if !bytes.Contains(output, []byte("failed on 1 rank\n    rank 1 ")) {
					b.Fatalf("rank 1 was not named:\n%s", output)
				}
				seconds, _ := strconv.ParseFloat(string(suiteTime.FindSubmatch(output)[1]), 64)
				times = append(times, seconds)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times), "s")
		})
	}
}
