package suites

import (
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// maxCount is the most elements that valuesOf keeps distinct from the next rank's.
const maxCount = 16

// valuesOf returns what a rank holds: whole numbers that differ by rank, position and seed.
// Their sum over 1,024 ranks is below 2^24, and so exact in float32.
func valuesOf(r *harness.Rank, rank, count int) []int {
	values := make([]int, count)
	for i := range values {
		values[i] = 1 + int(uint64(r.Seed())%1000) + rank*maxCount + i
	}
	return values
}

// own returns this rank's values as a tensor.
func own(r *harness.Rank, dtype ccl.DType, shape ...int) *tensor.Tensor {
	count := 1
	for _, length := range shape {
		count *= length
	}
	if len(shape) == 0 {
		return r.TensorAs(dtype, valuesOf(r, r.ID(), 1)[0])
	}
	return r.TensorAs(dtype, valuesOf(r, r.ID(), count), shape...)
}

// untouched fills an output beforehand. No spec expects it as a result.
const untouched = -1

func blank(r *harness.Rank, count int) *tensor.Tensor {
	return r.TensorAs(ccl.Int32, slices.Repeat([]int{untouched}, count))
}

// inRankOrder concatenates what each rank has.
func inRankOrder[T any](size int, of func(rank int) []T) []T {
	var all []T
	for rank := range size {
		all = append(all, of(rank)...)
	}
	return all
}

func allValues(r *harness.Rank, count int) []int {
	return inRankOrder(r.Size(), func(rank int) []int { return valuesOf(r, rank, count) })
}

func sumOfValues(r *harness.Rank, count int) []int {
	sums := make([]int, count)
	for block := range slices.Chunk(allValues(r, count), count) {
		for i, value := range block {
			sums[i] += value
		}
	}
	return sums
}

func mapped[From, To any](values []From, f func(From) To) []To {
	result := make([]To, len(values))
	for i, value := range values {
		result[i] = f(value)
	}
	return result
}

// run makes the calls as one group, on the rank's stream and by default on its communicator, and waits for them.
func run(r *harness.Rank, calls ...ccl.Call) error {
	if err := enqueue(r, calls...); err != nil {
		return err
	}
	return r.Device().Sync(r.Context(), r.Stream())
}

func enqueue(r *harness.Rank, calls ...ccl.Call) error {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].Comm == (ccl.Comm{}) {
			calls[i].Comm = r.Comm()
		}
		if calls[i].Stream == (ccl.Stream{}) {
			calls[i].Stream = r.Stream()
		}
	}
	return r.Device().Enqueue(r.Context(), calls...)
}

// sumInPlace is an all-reduce of the tensor.
func sumInPlace(comm ccl.Comm, t *tensor.Tensor) ccl.Call {
	return ccl.Call{Kind: ccl.AllReduce, Comm: comm, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()}
}

// connect makes a communicator of all ranks. A body uses each name once.
func connect(r *harness.Rank, name string) ccl.Comm {
	comm, err := ccl.Join(r.Context(), r.Device(), r.Store(), name, r.ID(), r.Size())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return comm
}

// expectWorking checks a communicator of all ranks with one all-reduce.
func expectWorking(r *harness.Rank, comm ccl.Comm) {
	t := own(r, ccl.Int32, 3)
	ExpectWithOffset(1, run(r, sumInPlace(comm, t))).To(Succeed())
	ExpectWithOffset(1, t).To(harness.HaveValues(sumOfValues(r, 3)))
}

// newStream returns a stream that is destroyed when the body ends.
func newStream(r *harness.Rank) ccl.Stream {
	stream, err := r.Device().NewStream()
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(r.Device().DestroyStream(stream)).To(Succeed()) })
	return stream
}

// fromAll gives every rank all the ranks' values, once in a body. They go through the store, which works even if the backend does not.
func fromAll[T any](r *harness.Rank, own T) []T { return fromAllAs(r, "", own) }

// fromAllAs is [fromAll] for a body that needs it again. Each use has a name of its own.
func fromAllAs[T any](r *harness.Rank, name string, own T) []T {
	keyOf := func(rank int) []string { return []string{fmt.Sprint(name, "/", rank)} }
	encoded, err := json.Marshal(own)
	Expect(err).NotTo(HaveOccurred())
	Expect(r.Store().Set(r.Context(), keyOf(r.ID())[0], encoded)).To(Succeed())
	values, err := r.Store().Get(r.Context(), inRankOrder(r.Size(), keyOf)...)
	Expect(err).NotTo(HaveOccurred())
	return mapped(values, func(value []byte) (other T) {
		Expect(json.Unmarshal(value, &other)).To(Succeed())
		return other
	})
}
