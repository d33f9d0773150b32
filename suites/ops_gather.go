package suites

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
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
		input := ownTensor(r, ccl.Float32, 2, 3)
		Expect(ops.Gather(r, input)).To(And(HaveShape(2*r.Size(), 3), HaveDType(ccl.Float32), HaveValues(allValues(r, 6))), "the gathered tensor")
		Expect(input).To(HaveValues(valuesOf(r, r.ID(), 6)), unchangedInput)

		r.By("gathering scalars and empty tensors, nested in a map")
		scalar := ownTensor(r, ccl.Int64)
		empty := ownTensor(r, ccl.Float32, 0, 2)
		nested, err := ops.Gather(r, map[string][]*tensor.Tensor{"a": {scalar, empty}, "b": {input}})
		Expect(err).NotTo(HaveOccurred())
		expectTensors(`the gathered list "a"`, nested["a"], And(HaveShape(r.Size()), HaveValues(allValues(r, 1))), HaveShape(0, 2))
		expectTensors(`the gathered list "b"`, nested["b"], HaveValues(allValues(r, 6)))
	}, gathers))

	It("gather of objects returns every rank's Go value in rank order", w.OnRanks(func(r *Rank) {
		gathered, err := ops.GatherObjects(r, sampleOf(r, r.ID()))
		Expect(err).NotTo(HaveOccurred())
		expectSame("the number of gathered objects", len(gathered), r.Size())
		for rank, got := range gathered {
			expectSame(fmt.Sprintf("the object from rank %d", rank), got.String(), sampleOf(r, rank).String())
		}
	}, gathers))

	It("gather of a transposed tensor follows its strides", w.OnRanks(func(r *Rank) {
		transposed := ownTensor(r, ccl.Float32, 2, 3).Transpose(0, 1)
		if transposed.IsContiguous() {
			r.Fail("the transposed tensor is contiguous, want a view with strides to follow")
		}
		var want [][]int
		for rank := range r.Size() {
			values := valuesOf(r, rank, 6)
			for column := range 3 {
				want = append(want, []int{values[column], values[3+column]})
			}
		}
		Expect(ops.Gather(r, transposed)).To(HaveValues(want), "the gathered tensor")
	}, gathers))
}

// sample is an object with some depth to it.
type sample struct {
	Name   string
	Scores map[string][]int
}

// String gives all of the sample, so that two are equal if their texts are.
func (s sample) String() string {
	text := strconv.Quote(s.Name)
	for _, name := range slices.Sorted(maps.Keys(s.Scores)) {
		text += fmt.Sprintf(" with %q %v", name, s.Scores[name])
	}
	return text
}

// sampleOf returns a rank's object. The ranks' encodings differ in length.
func sampleOf(r *Rank, rank int) sample {
	return sample{
		Name:   fmt.Sprint("rank ", rank, strings.Repeat("!", rank%5)),
		Scores: map[string][]int{"loss": valuesOf(r, rank, 1+rank%3)},
	}
}
