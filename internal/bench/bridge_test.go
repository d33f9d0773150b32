package bench_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allcheck/allcheck/harness/bridge"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/testenv"
	"github.com/allcheck/allcheck/mock"
)

const (
	largeCount  = 16 << 20 // 64 MiB of float32
	largeRounds = 21
)

// It prints the median of the same calls.
const plainAllReduce = `
import statistics, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
data, times = torch.zeros(16 << 20), []
for _ in range(21):
    start = time.perf_counter()
    dist.all_reduce(data)
    times.append(time.perf_counter() - start)
if dist.get_rank() == 0:
    print("median", statistics.median(times))
`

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
		output, err := torchrun(b, python, 2, plainAllReduce).Output()
		_, figure, _ := strings.Cut(string(output), "median")
		seconds, parseErr := strconv.ParseFloat(strings.TrimSpace(figure), 64)
		if err != nil || parseErr != nil {
			b.Fatal(err, string(output))
		}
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
