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

	It("broadcast gives every rank the root's values, from every root", w.OnRanks(inGroups(func(r *Rank) {
		input := ownTensor(r, ccl.Float32, 5)
		for root := range r.Size() {
			Expect(ops.Broadcast(r, input, root)).To(HaveValues(valuesOf(r, root, 5)), "the broadcast from root %d", root)
		}
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 5)), unchangedInput)

		r.By("broadcasting a slice of tensors")
		results, err := ops.Broadcast(r, []*tensor.Tensor{ownTensor(r, ccl.Int32, 2, 2), input}, 0)
		Expect(err).NotTo(HaveOccurred())
		expectTensors("the broadcast from root 0", results, And(HaveShape(2, 2), HaveValues(valuesOf(r, 0, 4))), HaveValues(valuesOf(r, 0, 5)))
	}), broadcasts))

	It("copy to devices puts one rank's tensor on every rank's own device", w.OnRanks(func(r *Rank) {
		onOwnDevice := BeOn(r.Device().Info().Location)
		var held *tensor.Tensor
		if r.ID() == 0 {
			held = ownTensor(r, ccl.Int32, 2, 3)
		}
		Expect(ops.CopyToDevices(r, held, 0)).
			To(And(onOwnDevice, HaveShape(2, 3), HaveDType(ccl.Int32), HaveValues(valuesOf(r, 0, 6))), "the copy of rank 0's tensor")

		r.By("copying a map of tensors from the last rank")
		last := r.Size() - 1
		var state map[string]*tensor.Tensor
		if r.ID() == last {
			state = map[string]*tensor.Tensor{"weights": ownTensor(r, ccl.Float32, 4), "step": ownTensor(r, ccl.Int64)}
		}
		copied, err := ops.CopyToDevices(r, state, last)
		Expect(err).NotTo(HaveOccurred())
		expectKeys("the copy", copied, "step", "weights")
		Expect(copied["weights"]).To(And(onOwnDevice, HaveDType(ccl.Float32), HaveValues(valuesOf(r, last, 4))), `the copy of "weights"`)
		Expect(copied["step"]).To(And(onOwnDevice, HaveDType(ccl.Int64), HaveShape(), HaveValues(valuesOf(r, last, 1))), `the copy of "step"`)
	}, broadcasts))
}
