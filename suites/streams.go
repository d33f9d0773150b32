package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
)

func streamSpecs(w *World) {
	It("an event holds one stream back until another's collective is over, and times it", w.OnRanks(func(r *Rank) {
		events, other := r.Device().Extras().Events, newStream(r)
		record := func() ccl.Event {
			event, err := events.Record(r.Stream())
			Expect(err).NotTo(HaveOccurred())
			r.Cleanup(func() { Expect(events.Destroy(event)).To(Succeed()) })
			return event
		}
		summed, copied := own(r, ccl.Int32, 3), blank(r, 3)
		before := record()
		Expect(enqueue(r, sumInPlace(r.Comm(), summed))).To(Succeed())
		after := record()

		Expect(events.Wait(other, after)).To(Succeed())
		Expect(enqueue(r, ccl.Call{Kind: ccl.Copy, Stream: other, Send: summed.Buffer(), Recv: copied.Buffer(), Count: 3, DType: ccl.Int32})).To(Succeed())
		Expect(r.Device().Sync(r.Context(), other)).To(Succeed())
		Expect(copied).To(HaveValues(sumOfValues(r, 3)))
		Expect(events.Elapsed(r.Context(), before, after)).To(BeNumerically(">=", 0))
	}, sums, Needs(ccl.StreamEvents, ccl.Copy)))
}
