// Command latency prints the median time of an all-reduce in place, with its sync, on the mock's rank processes.
package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/mock"
)

func complete(r *harness.Rank, call ccl.Call) error {
	if err := r.Device().Enqueue(r.Context(), call); err != nil {
		return err
	}
	return r.Device().Sync(r.Context(), call.Stream)
}

// timeCalls returns the median time of an all-reduce of so many float32.
func timeCalls(r *harness.Rank, count int) time.Duration {
	t := r.Tensor(make([]float32, count))
	call := ccl.Call{Comm: r.Comm(), Stream: r.Stream(), Send: t.Buffer(), Recv: t.Buffer(), Count: count, DType: ccl.Float32}
	times := make([]time.Duration, max(21, 2000/count))
	for i := range times {
		start := time.Now()
		err := complete(r, call)
		times[i] = time.Since(start)
		Expect(err).NotTo(HaveOccurred())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func main() {
	harness.EachWorld(func(w *harness.World) {
		body := harness.NewBody(w, timeCalls)
		It("times", func(ctx SpecContext) {
			fmt.Println("medians", body.Run(ctx, 2)[0].Seconds(), body.Run(ctx, 16<<20)[0].Seconds())
		})
	})
	os.Exit(cli.Program{Name: "latency", Backends: []ccl.Backend{mock.Backend()}}.Main())
}
