package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
)

// misuseSpecs would hang or corrupt a real library, so they need one that declares itself strict.
func misuseSpecs(w *World) {
	strict := Needs(ccl.Strict)

	It("a second destroy is refused", w.OnRanks(func(r *Rank) {
		comm := connect(r, "twice")
		Expect(r.Device().Destroy(r.Context(), comm)).To(Succeed())
		r.ExpectError(r.Device().Destroy(r.Context(), comm), ContainSubstring("already destroyed at misuse.go:"))
	}, strict))

	It("a result cannot be read before its stream is synced", w.OnRanks(func(r *Rank) {
		t := own(r, ccl.Int32, 3)
		Expect(enqueue(r, sumInPlace(r.Comm(), t))).To(Succeed())
		_, err := t.Bytes()
		r.ExpectError(err, ccl.ErrMisuse)
		Expect(r.Device().Sync(r.Context(), r.Stream())).To(Succeed())
		Expect(t).To(HaveValues(sumOfValues(r, 3)))
	}, strict))

	It("counts that differ fail every rank", w.OnRanks(func(r *Rank) {
		call := sumInPlace(r.Comm(), own(r, ccl.Float32, 8))
		if r.ID() == r.Size()-1 {
			call.Count--
		}
		r.ExpectError(run(r, call), ccl.ErrMismatch)
	}, strict, MinRanks(2)))
}
