package verify

import (
	"encoding/binary"
	"slices"

	"github.com/allcheck/allcheck/harness/ccl"
)

// A step whose input is another's output has no closed form. Its result comes from a
// model: each rank follows every rank's memory through the batch, with plain loops.

// The model's work grows with the square of the ranks, and it holds whole buffers.
const (
	maxModelled      = 32
	maxModelledBytes = 1 << 20
)

// links returns the earlier calls that a step's From and Onto name, where it can use them. All ranks decide alike.
func (l *layout) links(batch Program, i int) (source, target *placed) {
	s := batch[i]
	// On one stream, and in a group of its own, it can race with no call.
	if s.Grouped || i+1 < len(batch) && batch[i+1].Grouped || s.Comm == Halves {
		return nil, nil
	}
	find := func(id int) *placed {
		at := slices.IndexFunc(l.calls, func(c *placed) bool {
			return c.ID == id && c.Stream == s.Stream && c.DType == s.DType && c.Comm != Halves
		})
		if id == 0 || at < 0 {
			return nil
		}
		return l.calls[at]
	}
	send, recv := s.sizes(l.ranks)
	if c := find(s.From); c != nil && c.canFeed() && s.canBeModelled(l.ranks) && send <= c.call.Recv.Size && send <= maxModelledBytes {
		source = c
	}
	if c := find(s.Onto); c != nil && !c.isInPlace() && !c.isChained && !s.isInPlace() && recv <= c.call.Send.Size {
		target = c
	}
	return source, target
}

// canFeed reports whether every rank has an output, whose every bit is known.
func (c *placed) canFeed() bool {
	isKnown := !c.Kind.Reduces() || !c.DType.IsFloat() || c.Values == Exact && c.Op != ccl.Avg
	return isKnown && c.Kind != ccl.Reduce && c.Kind != ccl.Gather && !c.isOnto
}

func (s Step) canBeModelled(ranks int) bool {
	return ranks <= maxModelled && (!s.Kind.Reduces() || !s.DType.IsFloat()) && (!s.isInPlace() || s.Blocks(ranks) == 1)
}

// chainedInputs returns what each rank's input holds as a chained step starts, by rank in the world.
func chainedInputs(layouts []*layout, step int) [][]byte {
	var inputs [][]byte
	for _, l := range layouts {
		if c := l.calls[step]; c.isChained {
			input := make([]byte, c.call.Send.Size)
			l.after.render(input, c.sendAt)
			inputs = append(inputs, input)
		}
	}
	return inputs
}

func (c *placed) model(inputs [][]byte, from source) *tile {
	f, size := c.data.format, c.DType.Size()
	if !c.Kind.Reduces() {
		return &tile{format: f, table: inputs[c.group.worldRank(from.rank)][from.first*size:][:c.Count*size]}
	}
	table := make([]byte, c.Count*size+8)
	for i := range c.Count {
		at := (from.first + i) * size
		total := load(inputs[0][at:], size)
		for _, input := range inputs[1:] {
			total = f.integerStep(c.Op, total, load(input[at:], size))
		}
		if c.Op == ccl.Avg {
			total = f.quotient(total, len(inputs))
		}
		binary.LittleEndian.PutUint64(table[i*size:], total)
	}
	return &tile{format: f, table: table[:c.Count*size]}
}
