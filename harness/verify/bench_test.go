package verify_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/verify"
)

// Each ratio is memcpy's time over ours, so 1 is as fast as a copy. They are of the best rounds.
func BenchmarkFillAndCheckBesideMemcpy(b *testing.B) {
	const size = 64 << 20
	source, target, results := make([]byte, size), make([]byte, size), make([]byte, size)
	for _, dtype := range ccl.DTypes() {
		for _, op := range []ccl.Op{ccl.Sum, ccl.Avg} {
			b.Run(fmt.Sprint(dtype, "/", op), func(b *testing.B) {
				data, err := verify.NewData(dtype, op, verify.Exact, 6, 1)
				if err != nil {
					b.Fatal(err)
				}
				for i := range size / dtype.Size() {
					_, high := data.Expected(i)
					for at := range dtype.Size() {
						results[i*dtype.Size()+at] = byte(high >> (8 * at))
					}
				}
				best := [3]time.Duration{math.MaxInt64, math.MaxInt64, math.MaxInt64}
				for b.Loop() {
					for i, do := range []func(){func() { copy(target, source) }, func() { data.Fill(source, 1, 0) }, func() { err = data.Check(results, 0) }} {
						start := time.Now()
						do()
						best[i] = min(best[i], time.Since(start))
					}
				}
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(size/float64(best[0]), "memcpy-GB/s")
				b.ReportMetric(float64(best[0])/float64(best[1]), "fill/memcpy")
				b.ReportMetric(float64(best[0])/float64(best[2]), "check/memcpy")
			})
		}
	}
}
