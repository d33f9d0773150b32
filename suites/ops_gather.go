package suites

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/ops"
	"github.com/allcheck/allcheck/harness/tensor"
)

func gatherSpecs(w *World) {
	gathers := Needs(ccl.AllGather, ccl.Float32, ccl.Int64, ccl.Uint8)

	It("gather concatenates along the first dimension in rank order", w.OnRanks(func(r *Rank) {
		input := own(r, ccl.Float32, 2, 3)
		Expect(ops.Gather(r, input)).To(And(HaveShape(2*r.Size(), 3), HaveDType(ccl.Float32), HaveValues(allValues(r, 6))))
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 6)))

		r.By("gathering scalars and empty tensors, nested in a map")
		nested, err := ops.Gather(r, map[string][]*tensor.Tensor{"a": {own(r, ccl.Int64), own(r, ccl.Float32, 0, 2)}, "b": {input}})
		Expect(err).NotTo(HaveOccurred())
		Expect(nested["a"]).To(HaveExactElements(And(HaveShape(r.Size()), HaveValues(allValues(r, 1))), HaveShape(0, 2)))
		Expect(nested["b"]).To(HaveExactElements(HaveValues(allValues(r, 6))))
	}, gathers))

	It("gather of objects returns every rank's Go value in rank order", w.OnRanks(func(r *Rank) {
		type sample struct {
			Name   string
			Scores map[string][]int
		}
		of := func(rank int) []sample {
			name := fmt.Sprint("rank ", rank, strings.Repeat("!", rank%5)) // so that the encodings differ in length
			return []sample{{Name: name, Scores: map[string][]int{"loss": valuesOf(r, rank, 1+rank%3)}}}
		}
		Expect(ops.GatherObjects(r, of(r.ID())[0])).To(Equal(inRankOrder(r.Size(), of)))
	}, gathers))

	It("gather of a transposed tensor follows its strides", w.OnRanks(func(r *Rank) {
		transposed := own(r, ccl.Float32, 2, 3).Transpose(0, 1)
		Expect(transposed.IsContiguous()).To(BeFalse())
		want := inRankOrder(r.Size(), func(rank int) [][]int {
			v := valuesOf(r, rank, 6)
			return [][]int{{v[0], v[3]}, {v[1], v[4]}, {v[2], v[5]}}
		})
		Expect(ops.Gather(r, transposed)).To(HaveValues(want))
	}, gathers))
}
