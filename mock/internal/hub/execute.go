package hub

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/arith"
)

// execute moves the data of one match: calls by rank, or a send and its recv.
// A rank that receives nothing has an empty recv, so the rooted kinds need no cases of their own.
func execute(calls []*call) {
	first := calls[0]
	size := first.Count * first.DType.Size()
	block := func(data []byte, index int) []byte { return data[index*size:][:size] }
	switch first.Kind {
	case ccl.Send:
		copy(calls[1].recv, first.send)
	case ccl.Broadcast:
		for _, to := range calls {
			copy(to.recv, calls[first.Root].send)
		}
	case ccl.Scatter:
		for rank, to := range calls {
			copy(to.recv, block(calls[first.Root].send, rank))
		}
	case ccl.AllGather, ccl.Gather:
		for _, output := range outputs(calls) {
			for rank, from := range calls {
				copy(block(output, rank), from.send)
			}
		}
	case ccl.AllToAll:
		for toRank, to := range calls {
			for fromRank, from := range calls {
				copy(block(to.recv, fromRank), block(from.send, toRank))
			}
		}
	case ccl.AllReduce, ccl.Reduce, ccl.ReduceScatter:
		inputs := make([][]byte, len(calls))
		reduceBlock := func(index int, into [][]byte) {
			for rank, from := range calls {
				inputs[rank] = block(from.send, index)
			}
			arith.Reduce(first.DType, first.Op, inputs, into)
		}
		if first.Kind != ccl.ReduceScatter {
			reduceBlock(0, outputs(calls))
			return
		}
		for rank, to := range calls {
			reduceBlock(rank, [][]byte{to.recv})
		}
	}
}

func outputs(calls []*call) [][]byte {
	var found [][]byte
	for _, c := range calls {
		if len(c.recv) > 0 {
			found = append(found, c.recv)
		}
	}
	return found
}
