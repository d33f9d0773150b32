package verify

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

// tile is the content of a buffer of any length, in little memory. It is filled and
// checked by the runtime's vector copy and compare, whatever the dtype and the op.
type tile struct {
	format *format
	// table is the content itself if repeating is nil. Otherwise it holds every column twice over, so that any segment is one run of it.
	table     []byte
	repeating *Data
	first     int
	// low and high, if set, give each element's span. The table then follows what was last found right, and so is likely to come again.
	low, high []byte
}

func (d *Data) inputs(rank, first, count int) *tile {
	return d.tile(first, count, false, func(index int) span { return exactly(d.Input(rank, index)) })
}

func (d *Data) results(first, count int) *tile {
	return d.tile(first, count, true, func(index int) (s span) {
		s.low, s.high = d.Expected(index)
		return s
	})
}

// tile lets any NaN stand for one in a result. In an input it must keep its bits.
func (d *Data) tile(first, count int, isResult bool, at func(index int) span) *tile {
	t, size, copies := &tile{format: d.format}, d.size(), 1
	if count > d.period {
		t.repeating, t.first, first, count, copies = d, first, 0, d.period, 2
	}
	// The spare word lets every element be stored as a whole one.
	table := make([]byte, copies*count*size+8)
	var high []byte
	for i := range count {
		s := at(first + i)
		if high == nil && (s.low != s.high || isResult && d.format.isNaN(s.low)) {
			high = slices.Clone(table)
		}
		if binary.LittleEndian.PutUint64(table[i*size:], s.low); high != nil {
			binary.LittleEndian.PutUint64(high[i*size:], s.high)
		}
	}
	finish := func(table []byte) []byte { return append(table[:count*size], table[:(copies-1)*count*size]...) }
	if t.table = finish(table); high != nil {
		t.low, t.high = slices.Clone(t.table), finish(high)
	}
	return t
}

// poison differs from the tile in every bit.
func (t *tile) poison() *tile {
	inverse := &tile{format: t.format, table: make([]byte, len(t.table)), repeating: t.repeating, first: t.first}
	i := 0
	for ; i+8 <= len(t.table); i += 8 {
		binary.LittleEndian.PutUint64(inverse.table[i:], ^binary.LittleEndian.Uint64(t.table[i:]))
	}
	for ; i < len(t.table); i++ {
		inverse.table[i] = ^t.table[i]
	}
	return inverse
}

// runs cuts the buffer, which starts so many bytes into the tile, into runs. It yields each with its offset in the table.
func (t *tile) runs(buffer []byte, skip int) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		d := t.repeating
		if d == nil {
			yield(buffer, skip)
			return
		}
		size := d.size()
		length, position := d.period*size, t.first*size+skip
		for segment, within := position/length, position%length; len(buffer) > 0; segment, within = segment+1, 0 {
			run := buffer[:min(len(buffer), length-within)]
			if buffer = buffer[len(run):]; !yield(run, d.rotation(segment)*size+within) {
				return
			}
		}
	}
}

func (t *tile) render(buffer []byte, skip int) {
	for run, at := range t.runs(buffer, skip) {
		copy(run, t.table[at:])
	}
}

// compare tells wrong of each element that differs, by its index in the buffer.
func (t *tile) compare(buffer []byte, skip int, wrong func(index int, got uint64, want span)) {
	size, done := t.format.width/8, 0
	for run, at := range t.runs(buffer, skip) {
		if table := t.table[at:][:len(run)]; !bytes.Equal(run, table) {
			for i := 0; i < len(run); i += size {
				got, want := load(run[i:], size), exactly(load(table[i:], size))
				if got == want.low {
					continue
				}
				if t.low != nil {
					want = span{load(t.low[at+i:], size), load(t.high[at+i:], size)}
				}
				if t.low != nil && t.format.holds(want, got) {
					copy(table[i:], run[i:i+size])
				} else {
					wrong((done+i)/size, got, want)
				}
			}
		}
		done += len(run)
	}
}

func load(data []byte, size int) uint64 {
	switch size {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	default:
		return binary.LittleEndian.Uint64(data)
	}
}
