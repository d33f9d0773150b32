package bench_test

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock"
)

// reportGrowth reports the CPU time for each call at 10,000 and at 100,000 calls, and the ratio of the two.
// That is 1 if the time grows linearly with the calls, and 10 if it grows with their square.
func reportGrowth(b *testing.B, cpuTimeOf func(calls int) time.Duration) {
	microsecondsEach := func(calls int) float64 { return 1e6 * cpuTimeOf(calls).Seconds() / float64(calls) }
	var few, many []float64
	for b.Loop() {
		few = append(few, microsecondsEach(10_000))
		many = append(many, microsecondsEach(100_000))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(few), "us/call-of-10k")
	b.ReportMetric(median(many), "us/call-of-100k")
	b.ReportMetric(median(many)/median(few), "100k/10k")
}

// cpuTimeIn returns the CPU time that this process takes for a function that must succeed.
func cpuTimeIn(b *testing.B, do func() error) time.Duration {
	runtime.GC()
	before := ownCPUTime(b)
	if err := do(); err != nil {
		b.Fatal(err)
	}
	return ownCPUTime(b) - before
}

func ownCPUTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// reduceOften returns a body that makes so many ops, and logs them.
func reduceOften(calls int) func(*mock.Rank) error {
	return func(r *mock.Rank) error {
		r.Trace()
		input, err := r.Tensors().Of([]float32{1})
		if err != nil {
			return err
		}
		for range calls {
			if _, err := ops.Reduce(r, input, ops.Sum); err != nil {
				return err
			}
		}
		return nil
	}
}

func BenchmarkTheOpCheckerOnGoroutines(b *testing.B) {
	reportGrowth(b, func(calls int) time.Duration {
		return cpuTimeIn(b, func() error { return mock.Run(b.Context(), 2, reduceOften(calls)) })
	})
}

func BenchmarkTheOpCheckerOnProcesses(b *testing.B) {
	program := testenv.Build(b, "./internal/test/bench/testdata/checker", "build")
	for _, spec := range []string{"matched", "refused"} {
		b.Run(spec, func(b *testing.B) {
			reportGrowth(b, func(calls int) time.Duration {
				env := []string{fmt.Sprint("CALLS=", calls)}
				return measure(b, "1 passed", testenv.Command(b.Context(), env, program, "run", "--ranks=2", "--focus", spec)).cpu
			})
		})
	}
}

// trainingStep returns a log of so many calls: an all-reduce of each gradient, one sync, and then an update with each.
func trainingStep(calls int, gradient func(index int) ccl.Buffer) []trace.Entry {
	stream := ccl.Stream{Handle: 1}
	var reductions, updates []trace.Entry
	for index := range calls / 2 {
		buffer := gradient(index)
		reductions = append(reductions, trace.Entry{Call: &ccl.Call{Kind: ccl.AllReduce}, Stream: stream, Writes: []ccl.Buffer{buffer}})
		updates = append(updates, trace.Entry{Role: trace.Optimize, Parameter: buffer, Gradient: buffer, LearningRate: buffer})
	}
	return append(append(reductions, trace.Entry{Name: "sync", Stream: stream}), updates...)
}

func BenchmarkTheChecksOfALog(b *testing.B) {
	layouts := []struct {
		name     string
		gradient func(index int) ccl.Buffer
	}{
		{"a buffer each", func(index int) ccl.Buffer { return ccl.Buffer{Handle: uint64(1 + index), Size: 8} }},
		{"one flat buffer", func(index int) ccl.Buffer { return ccl.Buffer{Handle: 1, Offset: 8 * (100_000 - index), Size: 8} }},
	}
	isCall := func(entry trace.Entry) bool { return entry.Call != nil }
	for _, layout := range layouts {
		b.Run(layout.name, func(b *testing.B) {
			reportGrowth(b, func(calls int) time.Duration {
				log := trainingStep(calls, layout.gradient)
				return cpuTimeIn(b, func() error {
					return errors.Join(trace.CheckGradientsReduced(log), trace.CheckOrder(log, isCall, trace.Entry.IsUpdate))
				})
			})
		})
	}
}
