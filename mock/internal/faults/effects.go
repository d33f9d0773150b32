package faults

import (
	"encoding/binary"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// reach bounds how many bytes of a buffer a fault goes through, so that it costs little at any size.
const reach = 64 << 10

// input is the part of the send buffer that this rank's call reads.
func (c Call) input() ccl.Buffer {
	size, _ := c.Bytes()
	return c.Send.Slice(0, size)
}

// output is the part of the recv buffer that this rank's call writes.
func (c Call) output() ccl.Buffer {
	_, size := c.Bytes()
	return c.Recv.Slice(0, size)
}

func (c Call) inPlace() bool {
	in := c.input()
	out := c.output()
	return in.Handle == out.Handle && max(in.Offset, out.Offset) < min(in.Offset+in.Size, out.Offset+out.Size)
}

// blockSize is the call's count in bytes.
func (c Call) blockSize() int { return c.Count * c.DType.Size() }

// reduces reports whether the call is a reduction with the op, of one of the dtypes if any are given.
func (c Call) reduces(op ccl.Op, dtypes ...ccl.DType) bool {
	return c.Kind.Reduces() && c.Op == op && (dtypes == nil || slices.Contains(dtypes, c.DType))
}

// head is the buffer's first size bytes, or all of a shorter one.
func head(b ccl.Buffer, size int) ccl.Buffer { return b.Slice(0, min(size, b.Size)) }

// tail is the buffer's last size bytes, or all of a shorter one.
func tail(b ccl.Buffer, size int) ccl.Buffer { return b.Slice(max(b.Size-size, 0), min(size, b.Size)) }

// beside is a range at an offset from the buffer's start, which may lie outside it.
func beside(b ccl.Buffer, offset, size int) ccl.Buffer {
	return ccl.Buffer{Handle: b.Handle, Offset: b.Offset + offset, Size: size}
}

// holds reports whether the buffer covers the byte at this offset of an allocation.
func holds(b ccl.Buffer, handle uint64, offset int) bool {
	return b.Handle == handle && offset >= b.Offset && offset < b.Offset+b.Size
}

// read returns a copy of the buffer's bytes.
func (m Memory) read(b ccl.Buffer) (saved []byte) {
	m(b, func(data []byte) { saved = slices.Clone(data) })
	return saved
}

func (m Memory) write(b ccl.Buffer, saved []byte) {
	m(b, func(data []byte) { copy(data, saved) })
}

// when is the effect if the call is struck, and otherwise none.
func when(struck bool, effect Effect) Effect {
	if !struck {
		return Effect{}
	}
	return effect
}

// edits changes the buffer after the call.
func edits(b ccl.Buffer, change func([]byte)) Effect {
	return when(b.Size > 0 && b.Handle != 0, Effect{After: func(m Memory) { m(b, change) }})
}

// garbles changes every byte of the buffer after the call.
func garbles(b ccl.Buffer) Effect {
	return edits(b, func(data []byte) {
		for i := range data {
			data[i] ^= 0x5b
		}
	})
}

// skips leaves the buffer as it was before the call.
func skips(b ccl.Buffer) Effect {
	var saved []byte
	return when(b.Size > 0, Effect{
		Before: func(m Memory) { saved = m.read(b) },
		After:  func(m Memory) { m.write(b, saved) },
	})
}

// element returns the bits of element i, where each has size bytes.
func element(data []byte, size, i int) uint64 {
	var word [8]byte
	copy(word[:size], data[i*size:])
	return binary.LittleEndian.Uint64(word[:])
}

// mapElements replaces the bits of each element with the low bits of what change returns.
func mapElements(data []byte, size int, change func(i int, bits uint64) uint64) {
	var word [8]byte
	for i := range len(data) / size {
		binary.LittleEndian.PutUint64(word[:], change(i, element(data, size, i)))
		copy(data[i*size:], word[:size])
	}
}

// rewrites changes the first elements of a reduction's result, given this rank's own input at each.
func rewrites(c Call, change func(own, result uint64) uint64) Effect {
	output := head(c.output(), reach)
	if output.Size == 0 {
		return Effect{}
	}
	input := c.input()
	if c.Kind == ccl.ReduceScatter {
		input = input.Slice(c.Comm.Rank*c.blockSize(), c.blockSize())
	}
	size := c.DType.Size()
	var own []byte
	effect := edits(output, func(data []byte) {
		mapElements(data, size, func(i int, result uint64) uint64 { return change(element(own, size, i), result) })
	})
	effect.Before = func(m Memory) { own = m.read(head(input, output.Size)) }
	return effect
}

// contributes has the call see changed input, and then puts back what the result has not replaced.
func contributes(c Call, change func(bits uint64) uint64) Effect {
	input := head(c.input(), reach)
	output := c.output()
	size := c.DType.Size()
	var saved []byte
	spoil := func(data []byte) {
		saved = slices.Clone(data)
		mapElements(data, size, func(_ int, bits uint64) uint64 { return change(bits) })
	}
	restore := func(data []byte) {
		for i := range data {
			if !holds(output, input.Handle, input.Offset+i) {
				data[i] = saved[i]
			}
		}
	}
	return Effect{
		Before: func(m Memory) { m(input, spoil) },
		After:  func(m Memory) { m(input, restore) },
	}
}

// movesBlocks gives each block of the output the start of the block that source names.
func movesBlocks(c Call, source func(block int) int) Effect {
	output := c.output()
	startOf := func(block int) ccl.Buffer {
		return head(output.Slice(block*c.blockSize(), c.blockSize()), reach)
	}
	return when(output.Size > 0, Effect{After: func(m Memory) {
		saved := make([][]byte, c.Comm.Size)
		for block := range saved {
			saved[block] = m.read(startOf(block))
		}
		for block := range saved {
			m.write(startOf(block), saved[source(block)])
		}
	}})
}
