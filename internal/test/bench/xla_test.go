package bench_test

import (
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// BenchmarkXLABesideGloo runs the quick suite at 3 ranks on each in turn, with the same seed. The target is a ratio of at most 2.
func BenchmarkXLABesideGloo(b *testing.B) {
	torch := testenv.Python(b, "torch")
	jax := testenv.Component(b, "jax/bin/python")
	allcheck := testenv.Build(b, "./cmd/allcheck", "build")
	quickSuite := func(backend, python string) cost {
		cmd := testenv.Command(b.Context(), []string{"JAX_PLATFORMS=cpu"}, allcheck, "run", "--backends", backend, "--python", python, "--ranks", "3", "--seed", "1")
		return measure(b, " passed, 0 failed", cmd)
	}
	var gloo, xla, ratios, cpuRatios []float64
	for b.Loop() {
		onGloo := quickSuite("gloo", torch)
		onXLA := quickSuite("xla", jax)
		gloo = append(gloo, onGloo.wall.Seconds())
		xla = append(xla, onXLA.wall.Seconds())
		ratios = append(ratios, onXLA.wall.Seconds()/onGloo.wall.Seconds())
		cpuRatios = append(cpuRatios, onXLA.cpu.Seconds()/onGloo.cpu.Seconds())
		b.Logf("gloo took %s, with %s of CPU; xla took %s, with %s", onGloo.wall, onGloo.cpu, onXLA.wall, onXLA.cpu)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(gloo), "gloo-s")
	b.ReportMetric(median(xla), "xla-s")
	b.ReportMetric(median(ratios), "xla/gloo")
	b.ReportMetric(median(cpuRatios), "xla/gloo-cpu")
}
