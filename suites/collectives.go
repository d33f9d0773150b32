package suites

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

func collectiveSpecs(w *World) {
	It("grouped sends and recvs pass values round a ring, in order", w.OnRanks(func(r *Rank) {
		const blockLength = 3
		blockOf := func(rank, index int) []int {
			return mapped(valuesOf(r, rank, blockLength), func(value int) int { return value + index*(blockLength+1) })
		}
		next := (r.ID() + 1) % r.Size()
		previous := (r.ID() + r.Size() - 1) % r.Size()

		var calls []ccl.Call
		var received []*tensor.Tensor
		for index := range 2 {
			sent := r.TensorAs(ccl.Int32, blockOf(r.ID(), index))
			received = append(received, blankTensor(r, blockLength))
			calls = append(calls,
				ccl.Call{Kind: ccl.Send, Send: sent.Buffer(), Count: blockLength, DType: ccl.Int32, Peer: next},
				ccl.Call{Kind: ccl.Recv, Recv: received[index].Buffer(), Count: blockLength, DType: ccl.Int32, Peer: previous})
		}
		if r.Supports(ccl.Barrier) { // a collective may share the group
			calls = append(calls, ccl.Call{Kind: ccl.Barrier})
		}
		Expect(run(r, calls...)).To(Succeed())
		expectTensors(fmt.Sprintf("what rank %d sent", previous), received, HaveValues(blockOf(previous, 0)), HaveValues(blockOf(previous, 1)))
	}, Needs(ccl.Send, ccl.Recv, ccl.Int32)))
}
