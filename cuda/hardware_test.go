//go:build linux && cgo

package cuda_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/ccl"
)

// The tests named TestHardware... use the machine's own driver and NCCL. .ci/gpu runs them.

func TestHardwareKeepsTheWholeContract(t *testing.T) {
	for _, size := range []int{1, 2} {
		t.Run(fmt.Sprint("ranks=", size), func(t *testing.T) {
			onHardware(t, size, func(r *hardwareRank) {
				comm, stream := r.join("world"), r.newStream()
				checkEveryCall(r, comm, stream)
				checkEventsOrderStreams(r, stream)
				checkSplitAndTeardown(r, comm, stream)
			})
		})
	}
}

func checkEveryCall(r *hardwareRank, comm ccl.Comm, stream ccl.Stream) {
	// Byte i of a rank's input is 10 x (rank + 1) + i.
	input := func(rank, i int) byte { return byte(10*(rank+1) + i) }
	own, firsts, transposed := make([]byte, r.size), make([]byte, r.size), make([]byte, r.size)
	var sumOfFirsts, sumOfOwnBlocks byte
	for other := range r.size {
		own[other] = input(r.rank, other)
		firsts[other] = input(other, 0)
		transposed[other] = input(other, r.rank)
		sumOfFirsts += firsts[other]
		sumOfOwnBlocks += transposed[other]
	}
	onRoot := func(want []byte) []byte {
		if r.rank != 0 {
			return make([]byte, r.size)
		}
		return want
	}
	send := r.alloc(ccl.Local, own)
	for _, tc := range []struct {
		kind ccl.Kind
		want []byte
	}{
		{ccl.AllReduce, []byte{sumOfFirsts}},
		{ccl.Reduce, onRoot([]byte{sumOfFirsts})},
		{ccl.Broadcast, firsts[:1]},
		{ccl.AllGather, firsts},
		{ccl.ReduceScatter, []byte{sumOfOwnBlocks}},
		{ccl.AllToAll, transposed},
		{ccl.Gather, onRoot(firsts)},
		{ccl.Scatter, []byte{input(0, r.rank)}},
	} {
		recv := r.alloc(ccl.Local, make([]byte, r.size))
		r.run(comm, stream, ccl.Call{Kind: tc.kind, Send: send, Recv: recv, Count: 1})
		r.expectBytes(tc.kind.String(), recv, tc.want)
	}

	next, previous := (r.rank+1)%r.size, (r.rank+r.size-1)%r.size
	recv := r.alloc(ccl.Local, []byte{0})
	r.run(comm, stream, ccl.Call{Kind: ccl.Send, Send: send, Count: 1, Peer: next}, ccl.Call{Kind: ccl.Recv, Recv: recv, Count: 1, Peer: previous})
	r.expectBytes("a send to the next rank", recv, []byte{input(previous, 0)})
	r.run(comm, stream, ccl.Call{Kind: ccl.Barrier})
	r.check(r.device.Extras().AsyncError(comm))
}

// patternOf returns the same bytes each time.
func patternOf(size int) []byte {
	pattern := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(pattern))
	return pattern
}

// checkEventsOrderStreams copies to the GPU on one stream, and back on another that waits for it.
func checkEventsOrderStreams(r *hardwareRank, first ccl.Stream) {
	const size = 8<<20 + 1
	ctx, events, second := r.t.Context(), r.device.Extras().Events, r.newStream()
	pattern := patternOf(size)
	source := r.alloc(ccl.Host, pattern)
	onGPU := r.alloc(ccl.Local, make([]byte, size))
	back := r.alloc(ccl.Host, make([]byte, size))

	began := time.Now()
	start := must(events.Record(first))
	r.check(r.device.Enqueue(ctx, ccl.Call{Kind: ccl.Copy, Stream: first, Send: source, Recv: onGPU, Count: size, DType: ccl.Uint8}))
	copied := must(events.Record(first))
	r.check(events.Wait(second, copied))
	r.run(ccl.Comm{}, second, ccl.Call{Kind: ccl.Copy, Send: onGPU, Recv: back, Count: size})
	r.expectBytes("a copy to the GPU and back", back, pattern)

	elapsed := must(events.Elapsed(ctx, start, copied))
	onHost := time.Since(began)
	if elapsed <= 0 || elapsed > onHost {
		r.t.Fatalf("the events timed a copy at %s, want more than 0 and at most the %s that passed on the host", elapsed, onHost)
	}
	r.check(events.Destroy(start))
	r.check(events.Destroy(copied))
}

func checkSplitAndTeardown(r *hardwareRank, comm ccl.Comm, stream ccl.Stream) {
	g, ctx := NewWithT(r.t), r.t.Context()
	if r.device.Info().Capabilities.Has(ccl.Split) {
		g.Expect(r.device.Split(ctx, comm, ccl.NoColor, 0)).To(BeZero(), "a split with no color")
		reversed := must(r.device.Split(ctx, comm, 0, r.size-r.rank))
		g.Expect(reversed.Rank).To(Equal(r.size-1-r.rank), "the rank after a split whose keys descend")
		r.expectWorking(reversed, stream)
		r.check(r.device.Abort(reversed))
	}
	// Destroy must finish a call that nothing has waited for.
	send, recv := r.alloc(ccl.Local, []byte{5}), r.alloc(ccl.Local, []byte{0})
	r.check(r.device.Enqueue(ctx, ccl.Call{Kind: ccl.AllReduce, Comm: comm, Stream: stream, Send: send, Recv: recv, Count: 1, DType: ccl.Uint8}))
	r.check(r.device.Destroy(ctx, comm))
	r.check(r.device.Sync(ctx, stream))
	r.expectBytes("a sum that was pending at destroy", recv, []byte{byte(5 * r.size)})
}

func TestHardwareCopiesBetweenTwoGPUs(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		if len(r.inventory.GPUs) < 2 {
			r.skip("needs two GPUs")
		}
		const size = 1<<20 + 1
		pattern, stream := patternOf(size), r.newStream()
		own := r.alloc(ccl.Local, pattern)
		peer := r.alloc(r.inventory.GPUs[1].Location, make([]byte, size))
		back := r.alloc(ccl.Local, make([]byte, size))
		r.run(ccl.Comm{}, stream, ccl.Call{Kind: ccl.Copy, Send: own, Recv: peer, Count: size})
		r.expectBytes("a copy to the second GPU", peer, pattern)
		r.run(ccl.Comm{}, stream, ccl.Call{Kind: ccl.Copy, Send: peer, Recv: back, Count: size})
		r.expectBytes("a copy from the second GPU", back, pattern)
	})
}

func TestHardwareGoesOnAfterRunningOutOfMemory(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		NewWithT(t).Expect(r.device.Alloc(ccl.Local, 1<<44)).Error().To(MatchError(ccl.ErrOutOfMemory))
		comm := r.join("world")
		r.expectWorking(comm, r.newStream())
		r.check(r.device.Destroy(t.Context(), comm))
	})
}

// hardwareWait is how long the tests wait for something that will never come.
const hardwareWait = time.Second

func TestHardwareEndsAnInitThatARankNeverJoins(t *testing.T) {
	onHardware(t, 1, func(r *hardwareRank) {
		ctx, cancel := context.WithTimeout(t.Context(), hardwareWait)
		defer cancel()
		NewWithT(t).Expect(r.device.Connect(ctx, must(r.device.NewID()), 0, 2)).Error().To(MatchError(ccl.ErrTimeout))

		comm := r.join("afterwards")
		r.expectWorking(comm, r.newStream())
		r.check(r.device.Destroy(t.Context(), comm))
	})
}

func TestHardwareEndsAWaitAndEveryRankAborts(t *testing.T) {
	onHardware(t, 2, func(r *hardwareRank) {
		g, comm, stream := NewWithT(t), r.join("world"), r.newStream()
		r.expectWorking(comm, stream) // peers connect in their first call, and the wait under test is for a kernel
		const deadlineKey = "rank 0 has reached its deadline"
		if r.rank == 0 {
			barrier := ccl.Call{Kind: ccl.Barrier, Comm: comm, Stream: stream}
			r.check(r.device.Enqueue(t.Context(), barrier))
			ctx, cancel := context.WithTimeout(t.Context(), hardwareWait)
			defer cancel()
			// Rank 0's abort may not return until rank 1 has aborted too, so rank 1 cannot wait for that.
			context.AfterFunc(ctx, func() { check(r.store.Set(t.Context(), deadlineKey, nil)) })
			g.Expect(r.device.Sync(ctx, stream)).To(MatchError(ccl.ErrTimeout), "a barrier that rank 1 never joins")
			g.Expect(r.device.Enqueue(t.Context(), barrier)).To(MatchError(ccl.ErrAborted), "a call after the timeout")
		} else {
			must(r.store.Get(t.Context(), deadlineKey))
			time.Sleep(hardwareWait) // so that rank 0 sees its deadline before it sees this abort
		}
		r.check(r.device.Abort(comm))

		comm = r.join("afterwards")
		r.expectWorking(comm, r.newStream())
		r.check(r.device.Destroy(t.Context(), comm))
	})
}
