package ring

import (
	"bytes"
	"errors"

	"github.com/allcheck/allcheck/harness/ccl"
)

// transferStep keeps the messages of sends apart from those of collectives.
const transferStep = -1

// exchange is one rank's part in one call.
type exchange struct {
	ccl.Call
	wire    *wire
	comm    *comm
	in, out []byte
	call    int32
	err     error
}

// number gives the call the number that its counterparts on the other ranks get.
func (x *exchange) number() {
	next := func(counter *int32) int32 {
		*counter++
		return *counter
	}
	switch x.Kind {
	case ccl.Copy:
	case ccl.Send:
		x.call = next(&x.comm.sends[x.Peer])
	case ccl.Recv:
		x.call = next(&x.comm.recvs[x.Peer])
	default:
		x.call = next(&x.comm.collectives)
	}
}

func (x *exchange) label(from, to, step int) label {
	return label{Comm: x.comm.id, From: x.comm.members[from], To: x.comm.members[to], Call: x.call, Step: int32(step)}
}

// send passes data to a rank of the communicator, unless the call has failed.
func (x *exchange) send(to, step int, data []byte) {
	if x.err == nil {
		x.wire.send(x.label(x.Comm.Rank, to, step), data)
	}
}

// receive returns size bytes, or nothing once the call has failed.
func (x *exchange) receive(from, step, size int) (data []byte) {
	if x.err == nil {
		data, x.err = x.wire.receive(x.comm.alive, x.label(from, x.Comm.Rank, step))
	}
	if x.err == nil && len(data) != size {
		x.err = ccl.Errorf(ccl.ErrMismatch, "%s: rank %d sent %d bytes, want %d", x.Call, from, len(data), size)
		return nil
	}
	return data
}

// block returns the i-th of as many blocks as there are ranks, counting round the ring.
func (x *exchange) block(data []byte, i int) []byte {
	ranks := x.Comm.Size
	width := x.DType.Size()
	count := len(data) / width
	i = (i + ranks) % ranks
	first := i * count / ranks
	end := (i + 1) * count / ranks
	return data[first*width : end*width]
}

// run carries out this rank's part in the call, and returns once its output is written.
func (x *exchange) run() error {
	me, n := x.Comm.Rank, x.Comm.Size
	switch x.Kind {
	case ccl.Copy:
		copy(x.out, x.in)
	case ccl.Send:
		x.send(x.Peer, transferStep, x.in)
	case ccl.Recv:
		copy(x.out, x.receive(x.Peer, transferStep, len(x.out)))
	case ccl.AllReduce:
		copy(x.out, x.in)
		x.reduceScatter(x.out)
		x.allGather(x.out)
	case ccl.ReduceScatter:
		copy(x.out, x.reduceScatter(bytes.Clone(x.in)))
	case ccl.AllGather:
		copy(x.block(x.out, me), x.in)
		x.allGather(x.out)
	case ccl.Barrier:
		x.allGather(nil)
	case ccl.Reduce:
		x.gather(x.reduceScatter(bytes.Clone(x.in)))
	case ccl.Gather:
		x.gather(x.in)
	case ccl.Broadcast:
		if me == x.Root {
			copy(x.out, x.in)
		} else {
			copy(x.out, x.receive((me+n-1)%n, 0, len(x.out)))
		}
		if next := (me + 1) % n; next != x.Root {
			x.send(next, 0, x.out)
		}
	case ccl.Scatter:
		if me == x.Root {
			x.sendBlocks()
		}
		copy(x.out, x.receive(x.Root, n, len(x.out)))
	case ccl.AllToAll:
		x.sendBlocks()
		x.receiveBlocks()
	default:
		return errors.ErrUnsupported
	}
	return x.err
}

// reduceScatter passes each block round the ring, with every rank adding its share. It returns this rank's block.
func (x *exchange) reduceScatter(data []byte) []byte {
	me, n, math := x.Comm.Rank, x.Comm.Size, arithmetics[x.DType]
	for step := range n - 1 {
		x.send((me+1)%n, step, x.block(data, me-step-1))
		sum := x.block(data, me-step-2)
		math.combine(x.Op, sum, x.receive((me+n-1)%n, step, len(sum)))
	}
	if x.Op == ccl.Avg {
		math.divide(x.block(data, me), n)
	}
	return x.block(data, me)
}

// allGather passes each rank's block round the ring. Its steps follow those of reduceScatter.
func (x *exchange) allGather(data []byte) {
	me, n := x.Comm.Rank, x.Comm.Size
	for step := range n - 1 {
		x.send((me+1)%n, n+step, x.block(data, me-step))
		block := x.block(data, me-step-1)
		copy(block, x.receive((me+n-1)%n, n+step, len(block)))
	}
}

// gather sends this rank's block to the root, which collects the blocks of all ranks.
func (x *exchange) gather(own []byte) {
	x.send(x.Root, x.Comm.Size, own)
	if x.Comm.Rank == x.Root {
		x.receiveBlocks()
	}
}

// sendBlocks sends each rank its block of the input.
func (x *exchange) sendBlocks() {
	for rank := range x.Comm.Size {
		x.send(rank, x.Comm.Size, x.block(x.in, rank))
	}
}

// receiveBlocks fills each block of the output from its rank.
func (x *exchange) receiveBlocks() {
	for rank := range x.Comm.Size {
		block := x.block(x.out, rank)
		copy(block, x.receive(rank, x.Comm.Size, len(block)))
	}
}
