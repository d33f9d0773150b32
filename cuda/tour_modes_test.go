//go:build linux && cgo

package cuda_test

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/ccl"
)

// These parts of the tour call the library as frameworks do, each if the device declares what it needs.

func (r tourRank) callInEveryMode(store ccl.Store) {
	for _, part := range []struct {
		needs ccl.Feature
		tour  func()
	}{
		{ccl.GraphCapture, r.replayAGraph},
		{ccl.ManagedMemory, r.useManagedMemory},
		{ccl.SymmetricWindows, r.registerMemory},
		{ccl.PreMulSum, r.scaleSums},
		{ccl.ThreadsAndDefaultStreams, r.useTheDefaultStreamFromAnotherThread},
		{ccl.CommConfigs, func() { r.configureComms(store) }},
		{ccl.SeveralRanksInProcess, r.holdTwoRanks},
	} {
		if r.Info().Capabilities.Has(part.needs) {
			part.tour()
		}
	}
}

// expectSum checks an all-reduce of the first bytes into the output.
func (r tourRank) expectSum(output ccl.Buffer) {
	_, sum := r.column(0)
	r.expect(output, sum, ccl.Call{Kind: ccl.AllReduce, Send: r.send, Recv: output, Count: 1})
}

func (r tourRank) expectByte(in ccl.Buffer, want byte, what string) {
	got := []byte{0}
	check(r.Read(in, got))
	if got[0] != want {
		panic(fmt.Errorf("%s: got %d, want %d", what, got[0], want))
	}
}

func (r tourRank) replayAGraph() {
	graphs := r.Extras().Graphs
	check(r.Write(r.recv, []byte{0}))
	graph := must(graphs.Capture(r.stream, func() error {
		return r.Enqueue(r.ctx, ccl.Call{Kind: ccl.AllReduce, Comm: r.comm, Stream: r.stream, Send: r.send, Recv: r.recv, Count: 1, DType: ccl.Uint8})
	}))
	r.expectByte(r.recv, 0, "the output of a call that was only captured")
	check(graphs.Launch(r.ctx, graph, r.stream))
	check(r.Sync(r.ctx, r.stream))
	_, sum := r.column(0)
	r.expectByte(r.recv, sum[0], "the output of a graph")
	check(graphs.Destroy(graph))
}

func (r tourRank) useManagedMemory() {
	managed := must(r.Alloc(ccl.Managed, r.comm.Size))
	r.expectSum(managed)
	check(r.Free(managed))
}

func (r tourRank) registerMemory() {
	registrations := r.Extras().Registrations
	memory := must(r.Alloc(ccl.InLibrary, 4096))
	registered := must(registrations.Register(r.comm, memory))
	r.expectSum(memory)
	check(registrations.Deregister(registered))
	window := must(registrations.RegisterWindow(r.ctx, r.comm, memory))
	r.expectSum(memory.Slice(100, 100))
	check(registrations.Deregister(window))
	check(r.Free(memory))
}

func (r tourRank) scaleSums() {
	preMuls := r.Extras().PreMuls
	_, sum := r.column(0)
	scalar := must(r.Alloc(ccl.Local, 1))
	byThree := must(preMuls.FromHost(r.comm, ccl.Uint8, []byte{3}))
	byFive := must(preMuls.FromDevice(r.comm, ccl.Uint8, scalar))
	check(r.Write(scalar, []byte{5}))
	r.expect(r.recv, []byte{3 * sum[0]}, ccl.Call{Kind: ccl.AllReduce, Send: r.send, Recv: r.recv, Count: 1, PreMul: byThree})
	r.expect(r.recv, []byte{5 * sum[0]}, ccl.Call{Kind: ccl.AllReduce, Send: r.send, Recv: r.recv, Count: 1, PreMul: byFive})
	check(preMuls.Destroy(byThree))
	check(preMuls.Destroy(byFive))
	check(r.Free(scalar))
}

func (r tourRank) useTheDefaultStreamFromAnotherThread() {
	threads := r.Extras().Threads
	r.stream = must(threads.DefaultStream())
	check(threads.OnOtherThread(func() (err error) {
		defer catch(&err)
		r.expectSum(r.recv)
		return nil
	}))
}

// configureComms makes a blocking communicator, and uses a split that shares its resources on the thread's own stream.
func (r tourRank) configureComms(store ccl.Store) {
	comms := r.Extras().Comms
	if r.comm.Rank == 0 {
		id := must(r.NewID())
		check(store.Set(r.ctx, "configured", id[:]))
	}
	id := ccl.UniqueID(must(store.Get(r.ctx, "configured"))[0])
	parent := must(comms.Connect(r.ctx, id, r.comm.Rank, r.comm.Size, ccl.CommConfig{Blocking: true, SharesWithSplits: true}))
	r.comm = must(comms.Split(r.ctx, parent, 0, 0, ccl.CommConfig{CTAs: 2}))
	r.stream = must(r.Extras().Threads.ThreadStream())
	r.expectSum(r.recv)
	check(r.Destroy(r.ctx, r.comm))
	check(r.Destroy(r.ctx, parent))
}

// holdTwoRanks has rank 0 make a communicator of its own GPU and the last, add one byte of each, and shrink it.
func (r tourRank) holdTwoRanks() {
	if r.comm.Rank != 0 {
		return
	}
	const otherGPU = 2
	local := r.Extras().LocalRanks
	sides := must(local.Connect(r.ctx, must(r.NewID()), []ccl.LocalRank{{Rank: 0, GPU: r.Info().Location}, {Rank: 1, GPU: otherGPU}}, 2))
	otherStream := must(local.NewStream(otherGPU))
	otherByte := must(r.Alloc(otherGPU, 1))
	check(r.Write(otherByte, []byte{7}))
	check(r.Enqueue(r.ctx,
		ccl.Call{Kind: ccl.AllReduce, Comm: sides[0], Stream: r.stream, Send: r.send, Recv: r.recv, Count: 1, DType: ccl.Uint8},
		ccl.Call{Kind: ccl.AllReduce, Comm: sides[1], Stream: otherStream, Send: otherByte, Recv: otherByte, Count: 1, DType: ccl.Uint8}))
	check(r.Sync(r.ctx, r.stream))
	check(r.Sync(r.ctx, otherStream))
	r.expectByte(otherByte, 7+r.input(0)[0], "the sum on the second rank of a process")

	if r.Info().Capabilities.Has(ccl.Shrink) {
		r.comm = must(r.Extras().Comms.Shrink(r.ctx, sides[0], []int{1}))
		r.expectSum(r.recv)
		check(r.Destroy(r.ctx, r.comm))
	}
	check(r.Free(otherByte))
	check(r.DestroyStream(otherStream))
	check(local.Destroy(r.ctx, sides))
}
