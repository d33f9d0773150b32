package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
)

func streamSpecs(w *World) {
	It("an event holds one stream back until another's collective is over, and times it", w.OnRanks(func(r *Rank) {
		events := r.Device().Extras().Events
		other := newStream(r)
		summed := ownTensor(r, ccl.Int32, 3)
		copied := blankTensor(r, 3)

		before := recordEvent(r)
		Expect(enqueue(r, sumInPlace(r.Comm(), summed))).To(Succeed())
		after := recordEvent(r)

		Expect(events.Wait(other, after)).To(Succeed())
		Expect(enqueue(r, ccl.Call{Kind: ccl.Copy, Stream: other, Send: summed.Buffer(), Recv: copied.Buffer(), Count: 3, DType: ccl.Int32})).To(Succeed())
		Expect(r.Device().Sync(r.Context(), other)).To(Succeed())
		Expect(copied).To(HaveValues(sumOfValues(r, 3)), "an all-reduce's result, as copied by a stream that waited for its event")

		elapsed, err := events.Elapsed(r.Context(), before, after)
		Expect(err).NotTo(HaveOccurred())
		if elapsed < 0 {
			r.Fail(fmt.Sprintf("the time from an event before an all-reduce to one after it is %s, want 0 or more", elapsed))
		}
	}, needsSums, Needs(ccl.StreamEvents, ccl.Copy)))
}

// recordEvent records an event on the rank's stream. It is destroyed when the body ends.
func recordEvent(r *Rank) ccl.Event {
	events := r.Device().Extras().Events
	event, err := events.Record(r.Stream())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(events.Destroy(event)).To(Succeed()) })
	return event
}
