package trace

import "github.com/allcheck/allcheck/harness/ccl"

// unwritten stands for the index of an entry where no entry has written.
const unwritten = -1

// lastWriters knows which entry of a log last wrote each byte, by the handle of the byte's allocation.
// A write, and each run of bytes that is looked up, take time in the logarithm of the allocation's size.
type lastWriters map[uint64]*byteRange

// byteRange is the bytes of an allocation from start up to end. Either they have one writer, or the range is cut in two.
type byteRange struct {
	start, end int
	writer     int
	parts      *[2]byteRange
}

// note makes the entry with the index the last to have written the buffer.
func (w lastWriters) note(buffer ccl.Buffer, index int) {
	w.rangeAround(buffer).write(buffer.Offset, buffer.Offset+buffer.Size, index)
}

// of returns the index of each entry that was the last to write some of the buffer, perhaps more than once.
// [unwritten] is among them if some of it has no writer.
func (w lastWriters) of(buffer ccl.Buffer) []int {
	return w.rangeAround(buffer).appendWriters(nil, buffer.Offset, buffer.Offset+buffer.Size)
}

// rangeAround returns the range of the buffer's allocation, having at least doubled that if the buffer lies past its end.
func (w lastWriters) rangeAround(buffer ccl.Buffer) *byteRange {
	end := buffer.Offset + buffer.Size
	all := w[buffer.Handle]
	if all == nil {
		all = &byteRange{end: max(end, 1), writer: unwritten}
		w[buffer.Handle] = all
	}
	if all.end < end {
		added := byteRange{start: all.end, end: max(2*all.end, end), writer: unwritten}
		*all = byteRange{end: added.end, parts: &[2]byteRange{*all, added}}
	}
	return all
}

func (r *byteRange) overlaps(start, end int) bool { return max(start, r.start) < min(end, r.end) }

func (r *byteRange) write(start, end, writer int) {
	if !r.overlaps(start, end) {
		return
	}
	if start <= r.start && r.end <= end {
		r.writer = writer
		r.parts = nil
		return
	}
	if r.parts == nil {
		middle := r.start + (r.end-r.start)/2
		r.parts = &[2]byteRange{{start: r.start, end: middle, writer: r.writer}, {start: middle, end: r.end, writer: r.writer}}
	}
	r.parts[0].write(start, end, writer)
	r.parts[1].write(start, end, writer)
}

func (r *byteRange) appendWriters(writers []int, start, end int) []int {
	switch {
	case !r.overlaps(start, end):
		return writers
	case r.parts == nil:
		return append(writers, r.writer)
	default:
		writers = r.parts[0].appendWriters(writers, start, end)
		return r.parts[1].appendWriters(writers, start, end)
	}
}
