// Command checker makes as many ops as CALLS says on the mock's rank processes, with the op checker on.
// In one spec the ranks agree on each op, and in the other they disagree on each and expect that.
package main

import (
	"fmt"
	"os"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/cli"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/mock"
)

func main() {
	calls, err := strconv.Atoi(os.Getenv("CALLS"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "CALLS:", err)
		os.Exit(2)
	}
	harness.EachWorld(func(w *harness.World) {
		It("matched", w.OnRanks(func(r *harness.Rank) {
			input := r.Tensor([]float32{1})
			for range calls {
				Expect(ops.Reduce(r, input, ops.Sum)).Error().NotTo(HaveOccurred())
			}
		}))
		It("refused", w.OnRanks(func(r *harness.Rank) {
			input := r.Tensor(make([]float32, 1+r.ID()))
			for range calls {
				_, err := ops.Reduce(r, input, ops.Sum)
				r.ExpectError(err, ccl.ErrMismatch)
			}
		}))
	})
	os.Exit(cli.Program{Name: "checker", Backends: []ccl.Backend{mock.Backend()}}.Main())
}
