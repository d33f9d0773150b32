package bench_test

import (
	"context"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/bridge"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/mock"
)

const (
	largeCount  = 16 << 20 // 64 MiB of float32
	largeRounds = 21
)

// throughBridge returns the median time of an all-reduce in place, with its sync.
func throughBridge(ctx context.Context, python string, r *mock.Rank) (float64, error) {
	device, err := bridge.Gloo().Open(ctx, ccl.Seat{
		Rank: r.ID(), Size: 2, LocalRank: r.ID(), LocalSize: 2, Timeout: time.Minute, Store: r.Store(), Settings: ccl.Settings{"python": python},
	})
	if err != nil {
		return 0, err
	}
	defer device.Close()
	call := ccl.Call{Count: largeCount, DType: ccl.Float32}
	if call.Comm, err = ccl.Join(ctx, device, r.Store(), "gloo", r.ID(), 2); err == nil {
		call.Stream, err = device.NewStream()
	}
	if err == nil {
		call.Send, err = device.Alloc(ccl.Local, 4*largeCount)
	}
	if call.Recv = call.Send; err == nil {
		err = device.Write(call.Send, make([]byte, call.Send.Size))
	}
	times := make([]float64, largeRounds)
	for i := 0; i < largeRounds && err == nil; i++ {
		start := time.Now()
		if err = device.Enqueue(ctx, call); err == nil {
			err = device.Sync(ctx, call.Stream)
		}
		times[i] = time.Since(start).Seconds()
	}
	return median(times), err
}

func BenchmarkBridgeBesidePlainPython(b *testing.B) {
	python := testenv.Python(b, "torch")
	var plain, bridged []float64
	for b.Loop() {
		var seconds float64
		scan(b, torchrun(b, python, 2, glooMedians), "medians", new(float64), &seconds)
		plain = append(plain, seconds)
		// The mock's goroutine ranks lend only their store.
		if err := mock.Run(b.Context(), 2, func(r *mock.Rank) error {
			seconds, err := throughBridge(b.Context(), python, r)
			if r.ID() == 0 {
				bridged = append(bridged, seconds)
			}
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1e3*median(plain), "python-ms")
	b.ReportMetric(1e3*median(bridged), "bridge-ms")
	b.ReportMetric(median(bridged)/median(plain), "bridge/python")
}
