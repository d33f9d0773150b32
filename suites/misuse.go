package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/judge"
)

// misuseSpecs would hang or corrupt a real library, so they need one that declares itself strict.
func misuseSpecs(w *World) {
	strict := Needs(ccl.Strict)

	It("a second destroy is refused", w.OnRanks(func(r *Rank) {
		comm := connect(r, "twice")
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		err := r.Device().Destroy(r.Context(), comm)
		Expect(judge.FailsSaying("a second destroy of a communicator", err, "already destroyed at misuse.go:")).To(Succeed())
		markAsMeant(r, err)
	}, strict))

	It("a result cannot be read before its stream is synced", w.OnRanks(func(r *Rank) {
		operand := ownTensor(r, ccl.Int32, 3)
		Expect(enqueue(r, sumInPlace(r.Comm(), operand))).To(Succeed())
		_, err := operand.Bytes()
		Expect(judge.FailsAs("reading an all-reduce's result before a sync", err, ccl.ErrMisuse)).To(Succeed())
		markAsMeant(r, err)

		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
		Expect(operand).To(HaveValues(sumOfValues(r, 3)), "the all-reduce's result after the sync")
	}, strict))

	It("counts that differ fail every rank", w.OnRanks(func(r *Rank) {
		call := sumInPlace(r.Comm(), ownTensor(r, ccl.Float32, 8))
		if r.ID() == r.Size()-1 {
			call.Count--
		}
		err := run(r, call)
		Expect(judge.FailsAs("an all-reduce of 7 elements on the last rank and 8 on the others", err, ccl.ErrMismatch)).To(Succeed())
		markAsMeant(r, err)
	}, strict, MinRanks(2)))
}
