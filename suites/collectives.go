package suites

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

const blockLength = 3

// blockOf is block number index of a rank's input.
func blockOf(r *Rank, rank, index int) []int {
	return mapped(valuesOf(r, rank, blockLength), func(value int) int { return value + index*4 })
}

func collectiveSpecs(w *World) {
	It("grouped sends and recvs pass values round a ring, in order", w.OnRanks(func(r *Rank) {
		next, previous := (r.ID()+1)%r.Size(), (r.ID()+r.Size()-1)%r.Size()
		var calls []ccl.Call
		var received []*tensor.Tensor
		for index := range 2 {
			sent := r.TensorAs(ccl.Int32, blockOf(r, r.ID(), index))
			received = append(received, blank(r, blockLength))
			calls = append(calls,
				ccl.Call{Kind: ccl.Send, Send: sent.Buffer(), Count: blockLength, DType: ccl.Int32, Peer: next},
				ccl.Call{Kind: ccl.Recv, Recv: received[index].Buffer(), Count: blockLength, DType: ccl.Int32, Peer: previous})
		}
		if r.Supports(ccl.Barrier) { // a collective may share the group
			calls = append(calls, ccl.Call{Kind: ccl.Barrier})
		}
		Expect(run(r, calls...)).To(Succeed())
		Expect(received).To(HaveExactElements(HaveValues(blockOf(r, previous, 0)), HaveValues(blockOf(r, previous, 1))))
	}, Needs(ccl.Send, ccl.Recv, ccl.Int32)))
}
