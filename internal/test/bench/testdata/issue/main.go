// Command issue prints the mean time, in microseconds, that a timed rank takes to issue a small all-reduce. It takes the path that bench does.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
)

// Like bench, it checks a batch of calls before it starts the clock.
const batches, callsInBatch = 800, 256

type preparer interface {
	PrepareBatch(groups [][]ccl.Call) (issue func(context.Context) error, err error)
}

func timeIssuing(r *harness.Rank, _ struct{}) time.Duration {
	input, output := r.Tensor([]float32{1, 2}), r.Tensor([]float32{0, 0})
	group := []ccl.Call{{Comm: r.Comm(), Stream: r.Stream(), Send: input.Buffer(), Recv: output.Buffer(), Count: 2, DType: ccl.Float32}}
	Expect(r.Device().Enqueue(r.Context(), group...)).To(Succeed())
	Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
	issue, err := r.Device().(preparer).PrepareBatch(slices.Repeat([][]ccl.Call{group}, callsInBatch))
	Expect(err).NotTo(HaveOccurred())

	start := time.Now()
	for range batches {
		Expect(issue(r.Context())).To(Succeed())
	}
	Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
	return time.Since(start) / (batches * callsInBatch)
}

func main() {
	harness.EachWorld(func(w *harness.World) {
		body := harness.NewBody(w, timeIssuing, harness.Timed())
		It("issues calls", func(ctx SpecContext) {
			fmt.Println("mean", float64(body.Run(ctx, struct{}{})[0])/float64(time.Microsecond))
		})
	})
	os.Exit(cli.Program{Name: "issue", Backends: []ccl.Backend{cuda.NCCL()}}.Main())
}
