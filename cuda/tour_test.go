//go:build linux && cgo

package cuda_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/internal/kv"
)

// tourOn uses every part of the contract on size ranks, each with a thread of its own, and returns the first failure.
func tourOn(t *testing.T, backend ccl.Backend, size int) error {
	var ranks errgroup.Group
	var store kv.Store
	for rank := range size {
		ranks.Go(func() error { return tour(t.Context(), backend, &store, rank, size) })
	}
	return ranks.Wait()
}

// tourRank is one rank of a tour. Its methods panic with their first failure.
type tourRank struct {
	ccl.Device
	ctx    context.Context
	comm   ccl.Comm
	stream ccl.Stream
	// send holds the rank's input. It and recv have a byte for each rank.
	send, recv ccl.Buffer
}

// catch, when it is deferred, turns the panic of a failed step into an error.
func catch(err *error) {
	if failure := recover(); failure != nil {
		*err = failure.(error)
	}
}

func tour(ctx context.Context, backend ccl.Backend, store ccl.Store, rank, size int) (err error) {
	defer catch(&err)
	r := tourRank{Device: must(backend.Open(ctx, seat(rank, size, nil))), ctx: ctx}
	r.comm = must(ccl.Join(ctx, r.Device, store, "tour", rank, size))
	r.stream = must(r.NewStream())
	r.send = must(r.Alloc(ccl.Local, size))
	r.recv = must(r.Alloc(ccl.Local, size))
	check(r.Write(r.send, r.input(rank)))

	events := r.Extras().Events
	start := must(events.Record(r.stream))
	r.makeEveryCall()
	r.copyThroughOtherMemories()
	end := must(events.Record(r.stream))
	check(events.Wait(r.stream, start))
	must(events.Elapsed(ctx, start, end))
	check(events.Destroy(start))
	check(events.Destroy(end))
	check(r.Extras().AsyncError(r.comm))
	if card := r.Extras().Card; card != nil {
		must(card())
	}

	r.callInEveryMode(store)
	if r.Info().Capabilities.Has(ccl.Split) {
		must(r.Split(ctx, r.comm, ccl.NoColor, 0))
		check(r.Abort(must(r.Split(ctx, r.comm, 0, 0))))
	}
	// Destroy has a pending call to wait for.
	check(r.Enqueue(ctx, ccl.Call{Kind: ccl.Barrier, Comm: r.comm, Stream: r.stream}))
	check(r.Destroy(ctx, r.comm))
	return errors.Join(r.Free(r.send), r.Free(r.recv), r.DestroyStream(r.stream), r.Close())
}

// input is what a rank sends. Byte i is 10 x (rank + 1) + i.
func (r tourRank) input(rank int) (values []byte) {
	for i := range r.comm.Size {
		values = append(values, byte(10*(rank+1)+i))
	}
	return values
}

// column returns byte i of every rank's input, and their sum.
func (r tourRank) column(i int) (values, sum []byte) {
	sum = []byte{0}
	for rank := range r.comm.Size {
		value := r.input(rank)[i]
		values = append(values, value)
		sum[0] += value
	}
	return values, sum
}

func (r tourRank) makeEveryCall() {
	rank := r.comm.Rank
	call := func(kind ccl.Kind) ccl.Call {
		return ccl.Call{Kind: kind, Send: r.send, Recv: r.recv, Count: 1, Peer: rank}
	}
	onRoot := func(want []byte) []byte {
		if rank != 0 {
			return nil
		}
		return want
	}
	firsts, sumOfFirsts := r.column(0)
	ownBlocks, sumOfOwnBlocks := r.column(rank)
	r.expect(r.recv, sumOfFirsts, call(ccl.AllReduce), call(ccl.Barrier))
	r.expect(r.recv, onRoot(sumOfFirsts), call(ccl.Reduce))
	r.expect(r.recv, firsts[:1], call(ccl.Broadcast))
	r.expect(r.recv, firsts, call(ccl.AllGather))
	r.expect(r.recv, sumOfOwnBlocks, call(ccl.ReduceScatter))
	r.expect(r.recv, ownBlocks, call(ccl.AllToAll))
	r.expect(r.recv, onRoot(firsts), call(ccl.Gather))
	r.expect(r.recv, ownBlocks[:1], call(ccl.Scatter))
	r.expect(r.recv, r.input(rank)[:1], call(ccl.Send), call(ccl.Recv))
}

func (r tourRank) copyThroughOtherMemories() {
	const peerGPU = 2
	size, own := r.comm.Size, r.input(r.comm.Rank)
	pinned := must(r.Alloc(ccl.Host, size))
	onPeer := must(r.Alloc(peerGPU, size))
	emptyOnPeer := must(r.Alloc(peerGPU, 0))
	r.expect(pinned, own, ccl.Call{Kind: ccl.Copy, Send: r.send, Recv: pinned, Count: size})
	r.expect(onPeer, own, ccl.Call{Kind: ccl.Copy, Send: pinned, Recv: onPeer, Count: size})
	for _, buffer := range []ccl.Buffer{pinned, onPeer, emptyOnPeer} {
		check(r.Free(buffer))
	}
}

// expect clears the output, makes the calls as one group, on bytes, and checks how the output then begins.
func (r tourRank) expect(output ccl.Buffer, want []byte, calls ...ccl.Call) {
	check(r.Write(output, make([]byte, r.comm.Size)))
	for i := range calls {
		calls[i].Comm = r.comm
		calls[i].Stream = r.stream
		calls[i].DType = ccl.Uint8
	}
	check(r.Enqueue(r.ctx, calls...))
	check(r.Sync(r.ctx, r.stream))
	got := make([]byte, len(want))
	check(r.Read(output, got))
	if !bytes.Equal(got, want) {
		panic(fmt.Errorf("%s on rank %d: got %v, want %v", calls[0], r.comm.Rank, got, want))
	}
}
