package mock_test

import (
	"fmt"
	"testing"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock"
)

// reduceEach all-reduces 8 bytes, calls times, and syncs after every depth of them. Each call of a batch has its own bytes.
func reduceEach(r *mock.Rank, calls, depth int) error {
	device := r.Device()
	buffer, err := device.Alloc(ccl.Local, 8*depth)
	if err != nil {
		return err
	}
	for i := range calls {
		part := buffer.Slice(8*(i%depth), 8)
		call := ccl.Call{Comm: r.Comm(), Stream: r.Stream(), Send: part, Recv: part, Count: 2, DType: ccl.Int32}
		if err := device.Enqueue(r.Context(), call); err != nil {
			return err
		}
		if (i+1)%depth != 0 {
			continue
		}
		if err := device.Sync(r.Context(), r.Stream()); err != nil {
			return err
		}
	}
	return device.Free(buffer)
}

// BenchmarkScaling gives the time for each rank's call, which must not grow with the ranks or with the calls in flight.
func BenchmarkScaling(b *testing.B) {
	const total = 1 << 16
	for _, size := range []struct{ ranks, depth int }{{4, 1}, {256, 1}, {4096, 1}, {4, 16}, {256, 16}, {4096, 16}, {4, 1024}, {4, 16384}} {
		b.Run(fmt.Sprintf("ranks=%d/in-flight=%d", size.ranks, size.depth), func(b *testing.B) {
			body := func(r *mock.Rank) error { return reduceEach(r, total/size.ranks, size.depth) }
			for b.Loop() {
				if err := mock.Run(b.Context(), size.ranks, body); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*total), "ns/call")
		})
	}
}
