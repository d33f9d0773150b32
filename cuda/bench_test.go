//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock/dropin"
)

// idleNCCL is the drop-in with an all-reduce that returns at once.
func idleNCCL(tb testing.TB) string {
	return testenv.Compile(tb, "libidle.so", "-shared", "-fPIC", "testdata/idle_nccl.c",
		"-L"+libraries(tb), "-Wl,-rpath,"+libraries(tb), "-Wl,--no-as-needed", "-lnccl")
}

// allReducer returns a function that enqueues one all-reduce, on a rank that is timed.
func allReducer(tb testing.TB, library string) func() {
	timed := seat(0, 1, ccl.Settings{"nccl.library": library})
	timed.Timed = true
	d := must(nccl.Open(tb.Context(), timed))
	buffer, ctx := must(d.Alloc(ccl.Local, 8)), tb.Context()
	comm, stream := connectAlone(ctx, d), must(d.NewStream())
	calls := []ccl.Call{{Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: 2, DType: ccl.Float32}}
	return func() { check(d.Enqueue(ctx, calls...)) }
}

func TestEnqueueAllocatesNothing(t *testing.T) {
	if onDropIn(t, variant{messy: true}) {
		return
	}
	if allocations := testing.AllocsPerRun(100, allReducer(t, idleNCCL(t))); allocations != 0 {
		t.Fatalf("%v allocations for each call", allocations)
	}
}

// BenchmarkEnqueueBesideC runs itself in a child on the drop-in, and then a C loop, on a library that does nothing.
func BenchmarkEnqueueBesideC(b *testing.B) {
	if library := os.Getenv("CUDA_BENCH_LIBRARY"); library != "" {
		enqueue := allReducer(b, library)
		for b.Loop() {
			enqueue()
		}
		return
	}
	library, program := idleNCCL(b), testenv.Compile(b, "loop", "-O2", "-DMAIN", "testdata/idle_nccl.c", "-ldl")
	for b.Loop() {
		var output bytes.Buffer
		cmd := testenv.Command(b.Context(), []string{"CUDA_BENCH_LIBRARY=" + library}, must(os.Executable()),
			"-test.run=^$", "-test.bench=^BenchmarkEnqueueBesideC$", "-test.benchmem", "-test.benchtime=2s")
		cmd.Stdout = &output
		err := dropin.Run(b.Context(), mockSettings, cmd) // it reports what the loop left open
		figures := regexp.MustCompile(`([\d.]+) ns/op.*\s(\d+) allocs/op`).FindStringSubmatch(output.String())
		if figures == nil {
			b.Fatal(fmt.Sprint(err, "\n", &output))
		}
		printed := must(exec.Command(program, library).Output())
		inC := must(strconv.ParseFloat(strings.TrimSpace(string(printed)), 64))
		inGo := must(strconv.ParseFloat(figures[1], 64))
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(inC, "C-ns")
		b.ReportMetric(inGo, "Go-ns")
		b.ReportMetric(inGo-inC, "added-ns")
		b.ReportMetric(must(strconv.ParseFloat(figures[2], 64)), "allocations")
	}
}
