//go:build cgo

package kernels_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/allcheck/allcheck/internal/kernels"
	"github.com/allcheck/allcheck/internal/test/kerneltest"
)

// Each ratio is memcpy's time over ours, so 1 is as fast as a copy. They are of the best rounds.
func BenchmarkHostBuildBesideMemcpy(b *testing.B) {
	const size = 64 << 20
	memory, target := make([]byte, size), make([]byte, size)
	for _, elementBytes := range []int{1, 4} {
		b.Run(fmt.Sprint("element-bytes=", elementBytes), func(b *testing.B) {
			exact := kernels.Piece{End: size, Content: segmented(elementBytes)}
			rounded := kernels.Piece{End: size, Content: segmented(elementBytes), HasDigest: true}
			rounded.Content.Widths = make([]byte, len(rounded.Content.Table))
			best := map[string]time.Duration{}
			try := func(name string, do func()) {
				start := time.Now()
				do()
				if took := time.Since(start); best[name] == 0 || took < best[name] {
					best[name] = took
				}
			}
			run := func(kernel kernels.Kernel, p kernels.Piece) {
				answer, err := launch(kerneltest.HostBuild, kernel, p, memory)
				if err != nil || answer.Wrong > 0 {
					b.Fatal(answer, err)
				}
			}
			for b.Loop() {
				try("memcpy", func() { copy(target, memory) })
				try("fill", func() { run(kernels.Fill, exact) })
				try("check", func() { run(kernels.Check, exact) })
				try("rounded-check", func() { run(kernels.Check, rounded) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(size/float64(best["memcpy"]), "memcpy-GB/s")
			for _, name := range []string{"fill", "check", "rounded-check"} {
				b.ReportMetric(float64(best["memcpy"])/float64(best[name]), name+"/memcpy")
			}
		})
	}
}
