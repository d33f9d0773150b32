// Package covered has specs whose functions run only on ranks, so that a coverage profile shows which ranks were counted.
package covered

import (
	"github.com/onsi/ginkgo/v2"

	"github.com/allcheck/allcheck/harness"
)

// Specs declares a spec that fails on rank 0 while the others wait for it, and two that pass.
// The failure comes first, so that the driver need not run it again to find its replay command.
func Specs(w *harness.World) {
	ginkgo.It("fails", w.OnRanks(failOrWait))
	ginkgo.It("passes", w.OnRanks(pass))
	ginkgo.It("passes again", w.OnRanks(pass))
	ginkgo.PIt("is pending", w.OnRanks(neverRun))
}

func pass(r *harness.Rank) {
	r.By("passing")
}

func failOrWait(r *harness.Rank) {
	if r.ID() == 0 {
		r.Fail("planted")
	}
	_, _ = r.Store().Get(r.Context(), "nobody sets this")
}

func neverRun(r *harness.Rank) {
	r.By("never running")
}
