package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

func broadcastSpecs(w *World) {
	broadcasts := Needs(ccl.Broadcast, ccl.Float32, ccl.Int32, ccl.Int64, ccl.Uint8)

	It("broadcast gives every rank the root's values, from every root", w.OnRanks(func(r *Rank) {
		input := own(r, ccl.Float32, 5)
		for root := range r.Size() {
			Expect(ops.Broadcast(r, input, root)).To(HaveValues(valuesOf(r, root, 5)), "from root %d", root)
		}
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 5)))

		r.By("broadcasting a slice of tensors")
		Expect(ops.Broadcast(r, []*tensor.Tensor{own(r, ccl.Int32, 2, 2), input}, 0)).
			To(HaveExactElements(And(HaveShape(2, 2), HaveValues(valuesOf(r, 0, 4))), HaveValues(valuesOf(r, 0, 5))))
	}, broadcasts))

	It("copy to devices puts one rank's tensor on every rank's own device", w.OnRanks(func(r *Rank) {
		onOwnDevice := BeOn(r.Device().Info().Location)
		var held *tensor.Tensor
		if r.ID() == 0 {
			held = own(r, ccl.Int32, 2, 3)
		}
		Expect(ops.CopyToDevices(r, held, 0)).To(And(onOwnDevice, HaveShape(2, 3), HaveDType(ccl.Int32), HaveValues(valuesOf(r, 0, 6))))

		r.By("copying a map of tensors from the last rank")
		last := r.Size() - 1
		var state map[string]*tensor.Tensor
		if r.ID() == last {
			state = map[string]*tensor.Tensor{"weights": own(r, ccl.Float32, 4), "step": own(r, ccl.Int64)}
		}
		Expect(ops.CopyToDevices(r, state, last)).To(And(
			HaveLen(2),
			HaveKeyWithValue("weights", And(onOwnDevice, HaveDType(ccl.Float32), HaveValues(valuesOf(r, last, 4)))),
			HaveKeyWithValue("step", And(onOwnDevice, HaveDType(ccl.Int64), HaveShape(), HaveValues(valuesOf(r, last, 1)))),
		))
	}, broadcasts))
}
