package verify_test

import (
	"fmt"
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
				storeGreatestResults(results, data, dtype)
				var copying, filling, checking bestTime
				for b.Loop() {
					copying.try(func() { copy(target, source) })
					filling.try(func() { data.Fill(source, 1, 0) })
					checking.try(func() { err = data.Check(results, 0) })
				}
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(size/float64(copying), "memcpy-GB/s")
				b.ReportMetric(float64(copying)/float64(filling), "fill/memcpy")
				b.ReportMetric(float64(copying)/float64(checking), "check/memcpy")
			})
		}
	}
}

// storeGreatestResults fills the buffer with the upper end of each result's bound, which a check does not try first.
func storeGreatestResults(buffer []byte, data *verify.Data, dtype ccl.DType) {
	for i := range len(buffer) / dtype.Size() {
		_, high := data.Expected(i)
		for at := range dtype.Size() {
			buffer[i*dtype.Size()+at] = byte(high >> (8 * at))
		}
	}
}

// bestTime is the least that something has taken, or 0 before the first try.
type bestTime time.Duration

func (best *bestTime) try(do func()) {
	start := time.Now()
	do()
	if took := bestTime(time.Since(start)); *best == 0 || took < *best {
		*best = took
	}
}
