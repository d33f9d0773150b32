package suites

import (
	"cmp"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/allcheck/allcheck/harness"
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/tensor"
)

// needsSums is what a spec requires that adds up float32 and int32 with an all-reduce.
var needsSums = Needs(ccl.AllReduce, ccl.Reduction{DType: ccl.Float32, Op: ccl.Sum}, ccl.Reduction{DType: ccl.Int32, Op: ccl.Sum})

// enqueue issues the calls as one group. A call that names no communicator or stream gets the rank's own.
func enqueue(r *Rank, calls ...ccl.Call) error {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].Comm = cmp.Or(calls[i].Comm, r.Comm())
		calls[i].Stream = cmp.Or(calls[i].Stream, r.Stream())
	}
	return r.Device().Enqueue(r.Context(), calls...)
}

// run enqueues the calls, and waits for the rank's own stream.
func run(r *Rank, calls ...ccl.Call) error {
	if err := enqueue(r, calls...); err != nil {
		return err
	}
	return r.Device().Sync(r.Context(), r.Stream())
}

// barrier returns when every rank of the world has called it.
func barrier(r *Rank) error { return run(r, ccl.Call{Kind: ccl.Barrier}) }

// sumInPlace returns an all-reduce of the tensor.
func sumInPlace(comm ccl.Comm, t *tensor.Tensor) ccl.Call {
	return ccl.Call{Kind: ccl.AllReduce, Comm: comm, Send: t.Buffer(), Recv: t.Buffer(), Count: t.Len(), DType: t.DType()}
}

// connect makes a communicator of all ranks. A body uses each name once.
func connect(r *Rank, name string) ccl.Comm {
	comm, err := ccl.Join(r.Context(), r.Device(), r.Store(), name, r.ID(), r.Size())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return comm
}

// spareComm returns a second communicator of all ranks, which the specs share since forming one takes seconds on GPUs.
func spareComm(r *Rank) ccl.Comm {
	comm, err := r.KeptComm("spare", r.ID(), r.Size())
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return comm
}

// newStream returns a stream that is destroyed when the body ends.
func newStream(r *Rank) ccl.Stream {
	stream, err := r.Device().NewStream()
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	r.Cleanup(func() { Expect(r.Device().DestroyStream(stream)).To(Succeed()) })
	return stream
}

// worldRanksOf gathers, in the communicator's order, each member's rank in the world.
func worldRanksOf(r *Rank, comm ccl.Comm) (*tensor.Tensor, error) {
	own := r.TensorAs(ccl.Int32, r.ID())
	all := blankTensor(r, comm.Size)
	err := run(r, ccl.Call{Kind: ccl.AllGather, Comm: comm, Send: own.Buffer(), Recv: all.Buffer(), Count: 1, DType: ccl.Int32})
	return all, err
}
