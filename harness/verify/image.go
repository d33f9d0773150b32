package verify

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"github.com/allcheck/allcheck/harness/verify/internal/oracle"
)

// An image is what a stretch of device memory holds, as pieces in order with no gaps. It takes little host memory
// however large that stretch is. Its offsets are in bytes, from the start of the device's buffer.
type image []piece

// A piece is a part of an image that holds a part of one tile.
type piece struct {
	start, end int
	tile       *oracle.Tile
	// skip is how many of the tile's bytes come before start.
	skip   int
	region *region
}

// A region is a buffer of a call, or a guard beside one, as a message names it.
type region struct {
	role role
	// call is nil for the target of a timed copy.
	call        *placedCall
	start, size int
	// needsDigest marks an output whose bits are to be compared with a repeat's, or with other ranks'.
	needsDigest bool
}

// role is what a region is to its call. A message lists the damaged regions in this order.
type role int

const (
	output role = iota
	guardAfter
	guardBefore
	// unused is a buffer that the rank passes to a call and has no part in, such as a reduce's output off the root.
	unused
	input
)

// imageOf returns an image of the region, which holds the tile from its start.
func imageOf(where *region, content *oracle.Tile) image {
	return image{{start: where.start, end: where.start + where.size, tile: content, region: where}}
}

// clipped returns what lies between two offsets, which the piece must reach into.
func (p piece) clipped(start, end int) piece {
	if start > p.start {
		p.skip += start - p.start
		p.start = start
	}
	p.end = min(p.end, end)
	return p
}

// in returns the piece's part of memory that starts at the offset.
func (p piece) in(memory []byte, offset int) []byte { return memory[p.start-offset : p.end-offset] }

func (m image) size() int {
	if len(m) == 0 {
		return 0
	}
	return m[len(m)-1].end - m[0].start
}

// indexAt returns that of the first piece that ends after the offset, or the number of pieces if none does.
func (m image) indexAt(offset int) int {
	return sort.Search(len(m), func(i int) bool { return m[i].end > offset })
}

// within yields the parts of pieces that lie between two offsets. None of them is empty.
func (m image) within(start, end int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for _, p := range m[m.indexAt(start):] {
			if p.start >= end {
				return
			}
			part := p.clipped(start, end)
			if part.start < part.end && !yield(part) {
				return
			}
		}
	}
}

// overlay lays another image over this one, or adds it at the end. It must leave no gap.
func (m *image) overlay(top image) {
	if top.size() == 0 {
		return
	}
	start, end := top[0].start, top[len(top)-1].end
	m.cut(start)
	m.cut(end)
	*m = slices.Replace(*m, m.indexAt(start), m.indexAt(end), top...)
}

// cut makes two pieces of the one that has bytes on both sides of the offset, if any.
func (m *image) cut(offset int) {
	i := m.indexAt(offset)
	if i == len(*m) || (*m)[i].start >= offset {
		return
	}
	whole := (*m)[i]
	*m = slices.Replace(*m, i, i+1, whole.clipped(whole.start, offset), whole.clipped(offset, whole.end))
}

// render sets the memory to the image's content from the offset on.
func (m image) render(memory []byte, offset int) {
	for p := range m.within(offset, offset+len(memory)) {
		p.tile.Render(p.in(memory, offset), p.skip)
	}
}

// element returns the size bytes at the offset, as a little-endian number.
func (m image) element(offset, size int) uint64 {
	var word [8]byte
	m.render(word[:size], offset)
	return binary.LittleEndian.Uint64(word[:])
}
