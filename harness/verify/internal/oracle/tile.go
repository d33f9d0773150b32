package oracle

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// Tile is the content of a buffer of any length, in little memory. It is rendered and compared by the runtime's vector
// copy and compare, whatever the dtype and the op. One goroutine may use it at a time.
type Tile struct {
	format *Format
	// table is the content itself, unless segments is set. It then holds every column twice over, so that any segment is one run of it.
	table []byte
	// segments, if set, is the data whose segments the content is made of, from the element with index first.
	segments *Data
	first    int
	// low and high are set if some element may have several values. They give the ends of each one's interval.
	// The table then follows what was last found right, since that is likely to come again.
	low, high []byte
}

// TileOf returns a tile that holds exactly the bytes. It keeps them.
func TileOf(dtype ccl.DType, content []byte) *Tile {
	return &Tile{format: FormatOf(dtype), table: content}
}

// Inputs returns count elements of a rank's input, from the one with index first. A NaN among them must keep its bits.
func (d *Data) Inputs(rank, first, count int) *Tile {
	t, first, count := d.newTile(first, count)
	size := d.format.Size()
	for i, c := range d.columns(first, count) {
		store(t.table[i*size:], size, d.recipe.input(c, rank))
	}
	repeat(t.table, count*size)
	return t
}

// Results returns count elements of the result, from the one with index first. Any NaN may stand for one among them.
func (d *Data) Results(first, count int) *Tile {
	t, first, count := d.newTile(first, count)
	size := d.format.Size()
	for i, c := range d.columns(first, count) {
		want := d.recipe.result(c)
		if t.high == nil && (!want.IsExact() || d.format.IsNaN(want.Low)) {
			t.high = slices.Clone(t.table)
		}
		store(t.table[i*size:], size, want.Low)
		if t.high != nil {
			store(t.high[i*size:], size, want.High)
		}
	}
	repeat(t.table, count*size)
	if t.high != nil {
		repeat(t.high, count*size)
		t.low = slices.Clone(t.table)
	}
	return t
}

// newTile returns a tile with a blank table, and says which elements belong at the start of that.
func (d *Data) newTile(first, count int) (t *Tile, tableFirst, tableCount int) {
	if count <= d.period {
		return &Tile{format: d.format, table: make([]byte, count*d.format.Size())}, first, count
	}
	table := make([]byte, 2*d.period*d.format.Size())
	return &Tile{format: d.format, table: table, segments: d, first: first}, 0, d.period
}

// repeat copies the filled start of a table into its second half, if it has one.
func repeat(table []byte, filled int) { copy(table[filled:], table[:filled]) }

// Format returns that of the tile's elements.
func (t *Tile) Format() *Format { return t.format }

// Poison returns a tile that differs from this one in every bit.
func (t *Tile) Poison() *Tile {
	inverse := make([]byte, len(t.table))
	done := 0
	for ; done+8 <= len(inverse); done += 8 {
		binary.LittleEndian.PutUint64(inverse[done:], ^binary.LittleEndian.Uint64(t.table[done:]))
	}
	for ; done < len(inverse); done++ {
		inverse[done] = ^t.table[done]
	}
	return &Tile{format: t.format, table: inverse, segments: t.segments, first: t.first}
}

// Render fills the buffer with the tile's content, from skip bytes into that.
func (t *Tile) Render(buffer []byte, skip int) {
	for run, at := range t.runs(buffer, skip) {
		copy(run, t.table[at:])
	}
}

// Mismatch is an element that is not what it should be.
type Mismatch struct {
	Index int
	Got   uint64
	Want  Interval
}

// Compare holds the buffer against the tile's content, from skip bytes into that. Both must be whole elements.
// It reports each wrong element in order, with its index in the buffer.
func (t *Tile) Compare(buffer []byte, skip int, report func(Mismatch)) {
	done := 0
	for run, at := range t.runs(buffer, skip) {
		if !bytes.Equal(run, t.table[at:][:len(run)]) {
			t.compareElements(run, at, done/t.format.Size(), report)
		}
		done += len(run)
	}
}

// compareElements holds a run against the table from the offset at. The run's first element has the index first.
func (t *Tile) compareElements(run []byte, at, first int, report func(Mismatch)) {
	size := t.format.Size()
	for i := 0; i < len(run); i += size {
		got := load(run[i:], size)
		want := exactly(load(t.table[at+i:], size))
		if got == want.Low {
			continue
		}
		if t.low != nil {
			want = Interval{Low: load(t.low[at+i:], size), High: load(t.high[at+i:], size)}
			if t.format.Holds(want, got) {
				store(t.table[at+i:], size, got)
				continue
			}
		}
		report(Mismatch{Index: first + i/size, Got: got, Want: want})
	}
}

// runs cuts the buffer, which starts skip bytes into the tile, into parts that are each one run of the table.
// It yields each with its offset in the table.
func (t *Tile) runs(buffer []byte, skip int) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		if t.segments == nil {
			yield(buffer, skip)
			return
		}
		size := t.format.Size()
		segmentSize := t.segments.period * size
		position := t.first*size + skip
		within := position % segmentSize
		for segment := position / segmentSize; len(buffer) > 0; segment++ {
			length := min(len(buffer), segmentSize-within)
			if !yield(buffer[:length], t.segments.firstColumn(segment)*size+within) {
				return
			}
			buffer = buffer[length:]
			within = 0
		}
	}
}

// load returns the little-endian element of that size at the start of data.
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

// store is the opposite of load. It drops the bits that do not fit.
func store(data []byte, size int, element uint64) {
	switch size {
	case 1:
		data[0] = byte(element)
	case 2:
		binary.LittleEndian.PutUint16(data, uint16(element))
	case 4:
		binary.LittleEndian.PutUint32(data, uint32(element))
	default:
		binary.LittleEndian.PutUint64(data, element)
	}
}
