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

// throughBridge returns the median seconds of an all-reduce in place on two ranks, with its sync.
func throughBridge(ctx context.Context, python string, r *mock.Rank) (float64, error) {
	device, err := bridge.Gloo().Open(ctx, ccl.Seat{
		Rank:      r.ID(),
		Size:      2,
		LocalRank: r.ID(),
		LocalSize: 2,
		Timeout:   time.Minute,
		Store:     r.Store(),
		Settings:  ccl.Settings{"python": python},
	})
	if err != nil {
		return 0, err
	}
	defer device.Close()
	call, err := largeAllReduce(ctx, device, r)
	if err != nil {
		return 0, err
	}
	times := make([]float64, largeRounds)
	for i := range times {
		start := time.Now()
		if err := device.Enqueue(ctx, call); err != nil {
			return 0, err
		}
		if err := device.Sync(ctx, call.Stream); err != nil {
			return 0, err
		}
		times[i] = time.Since(start).Seconds()
	}
	return median(times), nil
}

// largeAllReduce returns a call in place on zeros. Closing the device releases what it uses.
func largeAllReduce(ctx context.Context, device ccl.Device, r *mock.Rank) (ccl.Call, error) {
	comm, err := ccl.Join(ctx, device, r.Store(), "gloo", r.ID(), 2)
	if err != nil {
		return ccl.Call{}, err
	}
	stream, err := device.NewStream()
	if err != nil {
		return ccl.Call{}, err
	}
	buffer, err := device.Alloc(ccl.Local, 4*largeCount)
	if err != nil {
		return ccl.Call{}, err
	}
	call := ccl.Call{Kind: ccl.AllReduce, Comm: comm, Stream: stream, Send: buffer, Recv: buffer, Count: largeCount, DType: ccl.Float32}
	return call, device.Write(buffer, make([]byte, buffer.Size))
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
