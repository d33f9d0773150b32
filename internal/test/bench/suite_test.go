package bench_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// Without cpu=True, accelerate would pass as separate one-rank jobs.
const accelerateOnGloo = `
from accelerate import PartialState
PartialState(cpu=True)
from accelerate.test_utils.scripts import test_ops
test_ops.main()
`

// opsOn returns the environment in which the suites run only the specs of the ops.
func opsOn(backend string, ranks int) []string {
	return []string{"ALLCHECK_LABEL_FILTER=area:ops", "ALLCHECK_BACKENDS=" + backend, fmt.Sprint("ALLCHECK_RANKS=", ranks)}
}

func BenchmarkOpsBesideAccelerate(b *testing.B) {
	python := testenv.Python(b, "torch", "accelerate")
	suite := testenv.Build(b, "./suites", "test", "-c")
	for _, ranks := range []int{2, 4, 8} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			timeOps := func(backend string) float64 {
				env := append(opsOn(backend, ranks), "ALLCHECK_PYTHON="+python)
				return wallSeconds(b, "9 passed", testenv.Command(b.Context(), env, suite))
			}
			var peer, mock, gloo []float64
			for b.Loop() {
				peer = append(peer, wallSeconds(b, fmt.Sprint("Num processes: ", ranks), torchrun(b, python, ranks, accelerateOnGloo)))
				mock = append(mock, timeOps("mock"))
				gloo = append(gloo, timeOps("gloo"))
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

var suiteTime = regexp.MustCompile(`Specs in ([\d.]+) seconds`)

// The time includes starting the four ranks, and ending them.
func BenchmarkNamingACrash(b *testing.B) {
	planted := testenv.Build(b, "./harness/testdata/planted", "test", "-c")
	for _, crash := range []string{"panic", "exit", "kill"} {
		b.Run(crash, func(b *testing.B) {
			var times []float64
			for b.Loop() {
				cmd := testenv.Command(b.Context(), []string{"ALLCHECK_RANKS=4"}, planted, "-ginkgo.focus", "fault: "+crash+"$")
				output, _ := cmd.Output() // it is meant to fail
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
