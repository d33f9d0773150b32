package standin

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/harness/internal/nccltests"
)

// groups are calls as they are enqueued, a group at a time. None is empty.
type groups [][]ccl.Call

// buffersOf returns those of the timed call with that number. In place, the smaller is this rank's block of the larger.
func (r *rowRank) buffersOf(number int, isInPlace bool) (send, recv ccl.Buffer) {
	s := r.shape
	start := r.misalignment() + number%r.slots*s.Bytes()
	if !isInPlace {
		return r.memory.Slice(start, s.SendBytes), r.memory.Slice(r.half+start, s.RecvBytes)
	}
	whole := r.memory.Slice(r.half+start, s.Bytes())
	part := func(size int) ccl.Buffer {
		if size == whole.Size {
			return whole
		}
		return whole.Slice(r.comm.Rank*size, size)
	}
	return part(s.SendBytes), part(s.RecvBytes)
}

// callsOn returns one call of the program's, which may be several of the library's.
func (r *rowRank) callsOn(send, recv ccl.Buffer, preMul ccl.PreMul) groups {
	s := r.shape
	switch s.Program {
	case nccltests.SendRecv:
		next := (r.comm.Rank + 1) % r.comm.Size
		last := (r.comm.Rank + r.comm.Size - 1) % r.comm.Size
		return groups{{r.sendTo(next, send), r.recvFrom(last, recv)}}
	case nccltests.AllToAllV:
		return r.unevenExchange(send, recv)
	case nccltests.Hypercube:
		return r.hypercube(send, recv)
	}
	call := r.call(s.Program.Kind(), s.Count)
	call.Send = send
	call.Recv = recv
	call.Op, _ = s.Reduction()
	call.Root = max(s.Root, 0)
	call.PreMul = preMul
	return groups{{call}}
}

func (r *rowRank) call(kind ccl.Kind, count int) ccl.Call {
	return ccl.Call{Kind: kind, Comm: r.comm, Stream: r.stream, DType: r.shape.DType, Count: count}
}

func (r *rowRank) sendTo(peer int, buffer ccl.Buffer) ccl.Call {
	call := r.call(ccl.Send, buffer.Size/r.shape.DType.Size())
	call.Peer = peer
	call.Send = buffer
	return call
}

func (r *rowRank) recvFrom(peer int, buffer ccl.Buffer) ccl.Call {
	call := r.call(ccl.Recv, buffer.Size/r.shape.DType.Size())
	call.Peer = peer
	call.Recv = buffer
	return call
}

// unevenExchange leaves out the transfers that are empty.
func (r *rowRank) unevenExchange(send, recv ccl.Buffer) groups {
	var transfers []ccl.Call
	sent, received := 0, 0
	for peer := range r.comm.Size {
		if size := r.sends[peer] * r.shape.DType.Size(); size > 0 {
			transfers = append(transfers, r.sendTo(peer, send.Slice(sent, size)))
			sent += size
		}
		if size := r.receives[peer] * r.shape.DType.Size(); size > 0 {
			transfers = append(transfers, r.recvFrom(peer, recv.Slice(received, size)))
			received += size
		}
	}
	if transfers == nil {
		return nil
	}
	return groups{transfers}
}

// hypercube is an all-gather in rounds. In each, a rank swaps all the blocks that it has with a rank that has as many others.
func (r *rowRank) hypercube(send, recv ccl.Buffer) groups {
	var rounds groups
	block := send.Size
	if own := recv.Slice(r.comm.Rank*block, block); own != send && block > 0 {
		copyOwn := r.call(ccl.Copy, r.shape.Count)
		copyOwn.Send = send
		copyOwn.Recv = own
		rounds = append(rounds, []ccl.Call{copyOwn})
	}
	for blocks := 1; blocks < r.comm.Size; blocks *= 2 {
		peer := r.comm.Rank ^ blocks
		heldBy := func(rank int) ccl.Buffer { return recv.Slice(rank/blocks*blocks*block, blocks*block) }
		rounds = append(rounds, []ccl.Call{r.sendTo(peer, heldBy(r.comm.Rank)), r.recvFrom(peer, heldBy(peer))})
	}
	return rounds
}

// iterations returns so many, from the one with the number first. Each puts so many calls in one group, round by round.
func (r *rowRank) iterations(first, count, aggregated int, isInPlace bool, preMul ccl.PreMul) groups {
	var all groups
	for iteration := first; iteration < first+count; iteration++ {
		start := len(all)
		for number := iteration * aggregated; number < (iteration+1)*aggregated; number++ {
			send, recv := r.buffersOf(number, isInPlace)
			for round, calls := range r.callsOn(send, recv, preMul) {
				if start+round == len(all) {
					all = append(all, nil)
				}
				all[start+round] = append(all[start+round], calls...)
			}
		}
	}
	return all
}

// newPreMul returns the zero PreMul for a nil scalar. The function releases it.
func (r *rowRank) newPreMul(scalar []byte) (preMul ccl.PreMul, destroy func()) {
	if scalar == nil {
		return preMul, func() {}
	}
	preMuls := r.Device().Extras().PreMuls
	preMul, err := preMuls.FromHost(r.comm, r.shape.DType, scalar)
	r.must(err)
	return preMul, func() { r.must(preMuls.Destroy(preMul)) }
}
