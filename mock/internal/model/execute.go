package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/arith"
)

// What is in this file runs as [Work], outside any step. The two functions that
// make work gather all that it needs first, so that it reads nothing of the model's.

// copyWork returns the work of a copy or a fill.
func copyWork(c *call) func(Allocator) {
	source, target := c.send.bytes(), c.recv.bytes()
	if c.isFill {
		value := c.fillValue
		return func(Allocator) { fill(target, value) }
	}
	return func(Allocator) { copy(target, source) }
}

func fill(data []byte, value byte) {
	if len(data) == 0 {
		return
	}
	data[0] = value
	for done := 1; done < len(data); done *= 2 {
		copy(data[done:], data[:done])
	}
}

// matchWork returns the work of a match, which is given its calls by slot. That includes what an injected fault does around it.
func matchWork(calls []*call) func(Allocator) {
	buffers := make([][]byte, 2*len(calls))
	sends, recvs := buffers[:len(calls)], buffers[len(calls):]
	for slot, c := range calls {
		sends[slot] = c.send.bytes()
		recvs[slot] = c.recv.bytes()
	}
	arguments := calls[0].Call
	before, after := faultEdits(calls)
	return func(Allocator) {
		for _, edit := range before {
			edit()
		}
		execute(arguments, sends, recvs)
		for _, edit := range after {
			edit()
		}
	}
}

// execute moves the data of a collective, or of a send and its recv. A rank that sends or receives nothing has an empty buffer.
func execute(call ccl.Call, sends, recvs [][]byte) {
	size := call.Count * call.DType.Size()
	block := func(data []byte, index int) []byte { return data[index*size:][:size] }
	switch call.Kind {
	case ccl.Send:
		copy(recvs[recvSlot], sends[sendSlot])
	case ccl.Broadcast:
		for _, recv := range recvs {
			copy(recv, sends[call.Root])
		}
	case ccl.Scatter:
		for rank, recv := range recvs {
			copy(recv, block(sends[call.Root], rank))
		}
	case ccl.AllGather:
		for _, recv := range recvs {
			for rank, send := range sends {
				copy(block(recv, rank), send)
			}
		}
	case ccl.Gather:
		for rank, send := range sends {
			copy(block(recvs[call.Root], rank), send)
		}
	case ccl.AllToAll:
		for to, recv := range recvs {
			for from, send := range sends {
				copy(block(recv, from), block(send, to))
			}
		}
	case ccl.AllReduce:
		arith.Reduce(call.DType, call.Op, sends, recvs)
	case ccl.Reduce:
		arith.Reduce(call.DType, call.Op, sends, recvs[call.Root:][:1])
	case ccl.ReduceScatter:
		inputs := make([][]byte, len(sends))
		for to := range recvs {
			for from, send := range sends {
				inputs[from] = block(send, to)
			}
			arith.Reduce(call.DType, call.Op, inputs, recvs[to:][:1])
		}
	}
}
