package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/arith"
)

// What is in this file runs as [Work], outside any step. The functions that
// make work gather all that it needs first, so that it reads nothing of the model's.

// copyWork returns the work of a copy or a fill.
func copyWork(c *call) func(Allocator) {
	source, target := c.send.bytes(), c.recv.bytes()
	if c.isFill {
		value := c.fillValue
		return withRegisteredMemory([]*call{c}, func(Allocator) { repeat(target, value) })
	}
	return withRegisteredMemory([]*call{c}, func(Allocator) { copy(target, source) })
}

// matchWork returns the work of a match, which is given its calls by slot. That includes what an injected fault does around it.
func matchWork(calls []*call) func(Allocator) {
	buffers := make([][]byte, 2*len(calls))
	sends, recvs := buffers[:len(calls)], buffers[len(calls):]
	for slot, c := range calls {
		sends[slot] = c.send.bytes()
		recvs[slot] = c.recv.bytes()
	}
	staged, scalars := stagedInputs(calls), scalarsOf(calls)
	arguments := calls[0].Call
	before, after := faultEdits(calls)
	return withRegisteredMemory(calls, func(Allocator) {
		for _, edit := range before {
			edit()
		}
		for slot, input := range staged {
			sends[slot] = *input
		}
		execute(arguments, scalars, sends, recvs)
		for _, edit := range after {
			edit()
		}
	})
}

// scalarsOf returns the bytes of each rank's scalar, or nil unless the calls are a PreMulSum.
func scalarsOf(calls []*call) [][]byte {
	if !calls[0].isPreMulSum {
		return nil
	}
	scalars := make([][]byte, len(calls))
	for slot, c := range calls {
		scalars[slot] = c.scalar.bytes()
		if scalars[slot] == nil {
			scalars[slot] = appendLowBytes(nil, c.scalarBits, c.DType.Size())
		}
	}
	return scalars
}

func reduce(call ccl.Call, scalars, inputs, outputs [][]byte) {
	if scalars != nil {
		arith.PreMulSum(call.DType, scalars, inputs, outputs)
		return
	}
	arith.Reduce(call.DType, call.Op, inputs, outputs)
}

// execute moves the data of a collective, or of a send and its recv. A rank that sends or receives nothing has an empty buffer.
func execute(call ccl.Call, scalars, sends, recvs [][]byte) {
	size := call.Count * call.DType.Size()
	ranks, root := len(sends), call.Root
	switch call.Kind {
	case ccl.Send:
		copy(recvs[recvSlot], sends[sendSlot])
	case ccl.Broadcast:
		arith.Spread(ranks, ranks*size, func(to int) { move(recvs[to], sends[root]) })
	case ccl.Scatter:
		arith.Spread(ranks, ranks*size, func(to int) { move(recvs[to], block(sends[root], to, size)) })
	case ccl.AllGather:
		arith.Spread(ranks, ranks*ranks*size, func(from int) {
			for _, recv := range recvs {
				move(block(recv, from, size), sends[from])
			}
		})
	case ccl.Gather:
		arith.Spread(ranks, ranks*size, func(from int) { move(block(recvs[root], from, size), sends[from]) })
	case ccl.AllToAll:
		arith.Spread(ranks, ranks*ranks*size, func(to int) {
			for from, send := range sends {
				move(block(recvs[to], from, size), block(send, to, size))
			}
		})
	case ccl.AllReduce:
		reduce(call, scalars, sends, recvs)
	case ccl.Reduce:
		reduce(call, scalars, sends, recvs[root:][:1])
	case ccl.ReduceScatter:
		inputs := make([][]byte, len(sends))
		for to := range recvs {
			for from, send := range sends {
				inputs[from] = block(send, to, size)
			}
			reduce(call, scalars, inputs, recvs[to:][:1])
		}
	}
}

// block returns the one with the index, of a buffer that has blocks of that size.
func block(data []byte, index, size int) []byte { return data[index*size:][:size] }

// move is a copy that does not write at all for a call in place, since other goroutines may be reading those bytes.
func move(to, from []byte) {
	if len(to) > 0 && len(from) > 0 && &to[0] != &from[0] {
		copy(to, from)
	}
}
