// Command issue prints the mean time, in microseconds, that a timed rank takes to issue a small all-reduce. It takes the path that bench does.
package main

import (
	"fmt"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/cuda"
	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
)

const calls = 200_000

func timeIssuing(r *harness.Rank, _ struct{}) time.Duration {
	input, output := r.Tensor([]float32{1, 2}), r.Tensor([]float32{0, 0})
	group := []ccl.Call{{Comm: r.Comm(), Stream: r.Stream(), Send: input.Buffer(), Recv: output.Buffer(), Count: 2, DType: ccl.Float32}}
	issue := func(calls int) time.Duration {
		start := time.Now()
		for range calls {
			if err := r.Device().Enqueue(r.Context(), group...); err != nil {
				r.Fail(err.Error())
			}
		}
		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
		return time.Since(start) / time.Duration(calls)
	}
	issue(1)
	return issue(calls)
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
