package suites

import (
	"slices"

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

func summedBlock(r *Rank, index int) []int {
	return mapped(sumOfValues(r, blockLength), func(sum int) int { return sum + r.Size()*index*4 })
}

// results says what each collective leaves on a rank that receives anything.
var results = []struct {
	kind ccl.Kind
	want func(r *Rank, root int) []int
}{
	{ccl.AllReduce, func(r *Rank, _ int) []int { return summedBlock(r, 0) }},
	{ccl.Reduce, func(r *Rank, _ int) []int { return summedBlock(r, 0) }},
	{ccl.Broadcast, func(r *Rank, root int) []int { return blockOf(r, root, 0) }},
	{ccl.AllGather, func(r *Rank, _ int) []int { return allValues(r, blockLength) }},
	{ccl.ReduceScatter, func(r *Rank, _ int) []int { return summedBlock(r, r.ID()) }},
	{ccl.AllToAll, func(r *Rank, _ int) []int {
		return inRankOrder(r.Size(), func(from int) []int { return blockOf(r, from, r.ID()) })
	}},
	{ccl.Gather, func(r *Rank, _ int) []int { return allValues(r, blockLength) }},
	{ccl.Scatter, func(r *Rank, root int) []int { return blockOf(r, root, r.ID()) }},
}

func collectiveSpecs(w *World) {
	for _, c := range results {
		It(c.kind.String()+" writes its result and nothing else", w.OnRanks(func(r *Rank) {
			for _, root := range slices.Compact([]int{0, r.Size() - 1}) {
				values := inRankOrder(r.Size(), func(index int) []int { return blockOf(r, r.ID(), index) })
				input, output := r.TensorAs(ccl.Int32, values), blank(r, len(values)+1)
				call := ccl.Call{Kind: c.kind, Comm: r.Comm(), Send: input.Buffer(), Recv: output.Buffer(), Count: blockLength, DType: ccl.Int32, Root: root}
				Expect(run(r, call)).To(Succeed())

				want := slices.Repeat([]int{untouched}, output.Len())
				if _, received := call.Bytes(); received > 0 {
					copy(want, c.want(r, root))
				}
				Expect(output).To(HaveValues(want), "the output of %s", call)
				Expect(input).To(HaveValues(values), "the input of %s", call)
			}
		}, Needs(c.kind, ccl.Reduction{DType: ccl.Int32, Op: ccl.Sum})))
	}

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

	It("all-reduce takes every declared dtype and op", w.OnRanks(func(r *Rank) {
		checked := 0
		for _, dtype := range ccl.DTypes() {
			for _, op := range ccl.Ops() {
				if r.Supports(ccl.Reduction{DType: dtype, Op: op}) && checkReduction(r, dtype, op) {
					checked++
				}
			}
		}
		Expect(checked).To(BeNumerically(">", 0))
	}, Needs(ccl.AllReduce)))
}

// checkReduction uses values that are exact even in fp8: at each position two ranks hold 2 or 4 and all
// others a neutral value. It returns false for an average that no values would make exact.
func checkReduction(r *Rank, dtype ccl.DType, op ccl.Op) bool {
	const positions = 4
	size := r.Size()
	if op == ccl.Avg && dtype.IsFloat() && (size&(size-1) != 0 || size > 256) {
		return false
	}
	neutral := map[ccl.Op]float64{ccl.Sum: 0, ccl.Avg: 0, ccl.Prod: 1, ccl.Max: 1, ccl.Min: 8}[op]
	input, want := make([]float64, positions), make([]float64, positions)
	for i := range positions {
		held := slices.Repeat([]float64{neutral}, size)
		held[(i+1)%size], held[i%size] = 4, float64(2+i%2*2)
		input[i], want[i] = held[r.ID()], reduced(op, held)
		if !dtype.IsFloat() {
			want[i] = float64(int(want[i]))
		}
	}
	t := r.TensorAs(dtype, input)
	call := sumInPlace(r.Comm(), t)
	call.Op = op
	Expect(run(r, call)).To(Succeed())
	Expect(t).To(HaveValues(want), "after %s", call)
	return true
}

func reduced(op ccl.Op, values []float64) float64 {
	sum, product := 0.0, 1.0
	for _, value := range values {
		sum, product = sum+value, product*value
	}
	return map[ccl.Op]float64{
		ccl.Sum: sum, ccl.Prod: product, ccl.Max: slices.Max(values), ccl.Min: slices.Min(values), ccl.Avg: sum / float64(len(values)),
	}[op]
}
