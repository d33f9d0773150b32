package verify

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// image is what a stretch of device memory holds, as pieces in order with no gaps.
type image []piece

type piece struct {
	start, end int
	tile       *tile
	// skip is how many of the tile's bytes come before start.
	skip   int
	region *region
}

// region is a buffer, or a guard, as a message names it.
type region struct {
	role        role
	call        *placed
	start, size int
}

type role int

const (
	output role = iota
	guardAfter
	guardBefore
	// unused is a buffer that the rank passes to a call and has no part in, such as a reduce's output off the root.
	unused
	input
)

func (m image) size() int {
	if len(m) == 0 {
		return 0
	}
	return m[len(m)-1].end - m[0].start
}

// within yields the parts of pieces that lie between two offsets.
func (m image) within(start, end int) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for _, p := range m[sort.Search(len(m), func(i int) bool { return m[i].end > start }):] {
			from := max(p.start, start)
			if p.skip, p.start, p.end = p.skip+from-p.start, from, min(p.end, end); from >= end || p.start < p.end && !yield(p) {
				return
			}
		}
	}
}

// with returns the image with another laid over it, or added at its end.
func (m image) with(other image) image {
	if other.size() == 0 {
		return m
	}
	start, end := other[0].start, other[len(other)-1].end
	kept := sort.Search(len(m), func(i int) bool { return m[i].end > start })
	rest := slices.Concat(slices.Collect(m[kept:].within(0, start)), other, slices.Collect(m.within(end, m.size())))
	return append(m[:kept], rest...)
}

func (m image) render(buffer []byte, start int) {
	for p := range m.within(start, start+len(buffer)) {
		p.tile.render(buffer[p.start-start:p.end-start], p.skip)
	}
}

func (m image) element(offset, size int) uint64 {
	var word [8]byte
	m.render(word[:size], offset)
	return binary.LittleEndian.Uint64(word[:])
}

// holdsBytes reports whether the low bytes of an element are at the offset.
func (m image) holdsBytes(offset int, element uint64, size int) bool {
	var held [8]byte
	m.render(held[:size], offset)
	return bytes.Equal(held[:size], binary.LittleEndian.AppendUint64(nil, element)[:size])
}

// compare adds to found what differs in the buffer, which was read from that offset.
func (m image) compare(buffer []byte, start int, found map[*region]*damage) {
	for p := range m.within(start, start+len(buffer)) {
		var d *damage
		p.tile.compare(buffer[p.start-start:p.end-start], p.skip, func(index int, got uint64, want span) {
			if d == nil {
				if d = found[p.region]; d == nil {
					d = &damage{format: p.tile.format}
					found[p.region] = d
				}
			}
			index += (p.start - p.region.start) / (d.format.width / 8)
			d.add(index, got, want)
			if p.region.isWithinSwitchBound(sample{index, got, want}) {
				d.inSwitchBound++
			}
		})
	}
}
