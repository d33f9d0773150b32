package bench_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// ddp returns the command that trains a model for so many steps: on the mock's GPUs, or else on the CPU with Gloo.
func ddp(b *testing.B, isOnMock bool, ranks int, model string, steps int) *exec.Cmd {
	command := []string{testenv.Python(b, "torch"), "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1",
		fmt.Sprint("--nproc-per-node=", ranks), "testdata/ddp.py", model, fmt.Sprint(steps)}
	if isOnMock {
		command = append([]string{testenv.Build(b, "./cmd/allcheck", "build"), "mock", "--"}, append(command, "cuda")...)
	}
	return testenv.Command(b.Context(), []string{"GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"}, command[0], command[1:]...)
}

func BenchmarkADDPStepBesideGloo(b *testing.B) {
	const steps = 30
	models := []string{"tiny", "mlp", "transformer"}
	for _, ranks := range []int{2, 8} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			var ours, ratios [3][]float64
			for b.Loop() {
				var own, gloo [3]float64
				scan(b, ddp(b, false, ranks, "all", steps), "milliseconds", &gloo[0], &gloo[1], &gloo[2])
				scan(b, ddp(b, true, ranks, "all", steps), "milliseconds", &own[0], &own[1], &own[2])
				for i := range models {
					ours[i] = append(ours[i], own[i])
					ratios[i] = append(ratios[i], own[i]/gloo[i])
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, model := range models {
				b.ReportMetric(median(ours[i]), model+"-ms")
				b.ReportMetric(median(ratios[i]), model+"-mock/gloo")
			}
		})
	}
}

func BenchmarkAWarmStartOfDDPBesideGloo(b *testing.B) {
	for _, ranks := range []int{2, 8} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			run(b, ddp(b, true, 1, "tiny", 1))
			var ours, extra []float64
			for b.Loop() {
				gloo := wallSeconds(b, "milliseconds", ddp(b, false, ranks, "tiny", 1))
				own := wallSeconds(b, "milliseconds", ddp(b, true, ranks, "tiny", 1))
				ours = append(ours, own)
				extra = append(extra, own-gloo)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "mock-s")
			b.ReportMetric(median(extra), "more-than-gloo-s")
		})
	}
}
