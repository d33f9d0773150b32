package faults

import (
	"encoding/binary"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// window bounds how much of a buffer a fault goes through, so that it costs little at any size.
const window = 64 << 10

func (c Call) input() ccl.Buffer {
	size, _ := c.Bytes()
	return c.Send.Slice(0, size)
}

func (c Call) output() ccl.Buffer {
	_, size := c.Bytes()
	return c.Recv.Slice(0, size)
}

func (c Call) inPlace() bool {
	in, out := c.input(), c.output()
	return in.Handle == out.Handle && max(in.Offset, out.Offset) < min(in.Offset+in.Size, out.Offset+out.Size)
}

func (c Call) blockSize() int { return c.Count * c.DType.Size() }

func (c Call) reduces(op ccl.Op, dtypes ...ccl.DType) bool {
	return c.Kind.Reduces() && c.Op == op && (dtypes == nil || slices.Contains(dtypes, c.DType))
}

func head(b ccl.Buffer, size int) ccl.Buffer { return b.Slice(0, min(size, b.Size)) }

func tail(b ccl.Buffer, size int) ccl.Buffer { return b.Slice(max(b.Size-size, 0), min(size, b.Size)) }

// beside is a range at an offset from the buffer's start, which may lie outside it.
func beside(b ccl.Buffer, offset, size int) ccl.Buffer {
	return ccl.Buffer{Handle: b.Handle, Offset: b.Offset + offset, Size: size}
}

func when(struck bool, effect Effect) Effect {
	if !struck {
		return Effect{}
	}
	return effect
}

func edits(b ccl.Buffer, change func([]byte)) Effect {
	return when(b.Size > 0 && b.Handle != 0, Effect{After: func(m Memory) { m(b, change) }})
}

// garbles changes every byte.
func garbles(b ccl.Buffer) Effect {
	return edits(b, func(data []byte) {
		for i := range data {
			data[i] ^= 0x5b
		}
	})
}

// skips leaves part of the output as it was before the call.
func skips(b ccl.Buffer) Effect {
	var saved []byte
	return when(b.Size > 0, Effect{Before: saves(b, &saved), After: func(m Memory) { m(b, func(data []byte) { copy(data, saved) }) }})
}

func saves(b ccl.Buffer, into *[]byte) func(Memory) {
	return func(m Memory) { m(b, func(data []byte) { *into = slices.Clone(data) }) }
}

func element(data []byte, size, i int) uint64 {
	var word [8]byte
	copy(word[:size], data[i*size:])
	return binary.LittleEndian.Uint64(word[:])
}

func mapElements(data []byte, size int, change func(i int, bits uint64) uint64) {
	var word [8]byte
	for i := range len(data) / size {
		binary.LittleEndian.PutUint64(word[:], change(i, element(data, size, i)))
		copy(data[i*size:], word[:size])
	}
}

// rewrites changes the first elements of a reduction's result, given this rank's own input at each.
func rewrites(c Call, change func(own, result uint64) uint64) Effect {
	size, output, input := c.DType.Size(), head(c.output(), window), c.input()
	if c.Kind == ccl.ReduceScatter {
		input = input.Slice(c.Comm.Rank*c.blockSize(), c.blockSize())
	}
	var own []byte
	effect := edits(output, func(data []byte) {
		mapElements(data, size, func(i int, result uint64) uint64 { return change(element(own, size, i), result) })
	})
	effect.Before = saves(head(input, output.Size), &own)
	return when(output.Size > 0, effect)
}

// contributes has the call see changed input, and then puts back what the result has not replaced.
func contributes(c Call, change func(bits uint64) uint64) Effect {
	input, output, size := head(c.input(), window), c.output(), c.DType.Size()
	var saved []byte
	return Effect{
		Before: func(m Memory) {
			saves(input, &saved)(m)
			m(input, func(data []byte) { mapElements(data, size, func(_ int, bits uint64) uint64 { return change(bits) }) })
		},
		After: func(m Memory) {
			m(input, func(data []byte) {
				for i := range data {
					if at := input.Offset + i - output.Offset; input.Handle != output.Handle || at < 0 || at >= output.Size {
						data[i] = saved[i]
					}
				}
			})
		},
	}
}

// movesBlocks gives each block of the output the start of another.
func movesBlocks(c Call, source func(block int) int) Effect {
	output, size := c.output(), min(c.blockSize(), window)
	return when(output.Size > 0, Effect{After: func(m Memory) {
		saved := make([][]byte, c.Comm.Size)
		for block := range saved {
			saves(output.Slice(block*c.blockSize(), size), &saved[block])(m)
		}
		for block := range saved {
			m(output.Slice(block*c.blockSize(), size), func(data []byte) { copy(data, saved[source(block)]) })
		}
	}})
}
